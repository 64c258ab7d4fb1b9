// norm-rw with an effect of group on envy, alpha and beta. Offers are shares of the stake, in one row a partner.
data { int N; int T; vector[N] g; vector[3] centre; array[N,2,T] real share; array[N * 2 * T] int y; }
parameters { vector[3] mu; vector[3] d; vector<lower=0>[3] sigma; matrix[3,N] z; }
model {
  mu ~ normal(centre, 2); d ~ normal(0, 1); sigma ~ normal(0, 1); to_vector(z) ~ std_normal();
  vector[N * 2 * T] odds; int k = 0;
  for (i in 1:N) {
    vector[3] th = mu + d * g[i] + sigma .* z[,i];
    real envy = exp(th[1]); real a = inv_logit(th[2]); real b = exp(th[3]);
    for (j in 1:2) {
      real norm = 0.5;
      for (t in 1:T) {
        real error = share[i,j,t] - norm;
        k += 1; odds[k] = b * (share[i,j,t] + envy * fmin(error, 0));
        norm += a * error;
      }
    }
  }
  y ~ bernoulli_logit(odds);
}
