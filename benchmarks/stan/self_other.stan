// 1q-4a1b with an effect of group on each parameter. The rates are self+, other+, self- and other-.
data {
  int N; int B; int T; int K; vector[N] g; vector[5] centre;
  array[N,B,T] int other; array[N,B,T,K] int offered; array[N,B,T] int place; array[N,B,T] real out;
}
parameters { vector[5] mu; vector[5] d; vector<lower=0>[5] sigma; matrix[5,N] z; }
model {
  mu ~ normal(centre, 2); d ~ normal(0, 1); sigma ~ normal(0, 1); to_vector(z) ~ std_normal();
  for (i in 1:N) {
    vector[5] th = mu + d * g[i] + sigma .* z[,i];
    vector[4] a = inv_logit(th[1:4]); real b = exp(th[5]);
    for (j in 1:B) {
      vector[4] q = rep_vector(0, 4);
      for (t in 1:T) {
        int c = offered[i,j,t,place[i,j,t]]; real error = b * out[i,j,t] - q[c];
        place[i,j,t] ~ categorical_logit(q[offered[i,j,t]]);
        q[c] += a[1 + other[i,j,t] + 2 * (error < 0)] * error;
      }
    }
  }
}
