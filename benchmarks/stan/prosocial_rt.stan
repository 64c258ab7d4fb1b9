// 3a1b+rt with an effect of group on each parameter, and the data of prosocial.stan beside the times.
functions {
  // The probability that a diffusion has not ended by the scaled time u, by the same series as sociolab's.
  real waiting(real u, real drift) {
    real size = abs(drift);
    if (u < 0.06)
      return 1 - (1 + exp(-size))
                 * (Phi((size * u - 0.5) / sqrt(u)) + exp(size + std_normal_lcdf(-(size * u + 0.5) / sqrt(u) | )));
    real rate = square(size) + square(pi());
    real ratio = exp(-4 * square(pi()) * u);
    return 2 * pi() * (1 + exp(-size)) * exp((size - rate * u) / 2)
           * (1 / rate - 3 * ratio / (rate + 8 * square(pi())) + 5 * ratio ^ 3 / (rate + 24 * square(pi())));
  }
}
data {
  int N; int B; int T; array[N,B] int rec; array[N,B,T] int ch; array[N,B,T] real out; array[N,B,T] real rt;
  vector[N] g; vector[6] centre; real deadline; real stray;
}
parameters { vector[6] mu; vector[6] d; vector<lower=0>[6] sigma; matrix[6,N] z; }
model {
  mu ~ normal(centre, 2); d ~ normal(0, 1); sigma ~ normal(0, 1); to_vector(z) ~ std_normal();
  real guess = log(stray / (2 * deadline));
  for (i in 1:N) {
    vector[6] th = mu + d * g[i] + sigma .* z[,i];
    vector[3] a = inv_logit(th[1:3]); real b = 1 / (exp(th[4]) + 0.01);
    real boundary = exp(th[5]); real nondecision = exp(th[6]);
    real last = fmax((deadline - nondecision) / square(boundary), 1e-4);
    for (j in 1:B) {
      array[2] real q = {0.5, 0.5};
      for (t in 1:T) if (ch[i,j,t] > 0) {
        int c = ch[i,j,t]; real odds = b * (q[c] - q[3 - c]);
        // Sooner than this the density counts for nothing, and Stan's underflows, which makes chains diverge.
        if (rt[i,j,t] > nondecision + 0.004 * square(boundary)) {
          real answered = fmax(1 - waiting(last, odds), 1e-3);
          real density = wiener_lpdf(rt[i,j,t] | boundary, nondecision, 0.5, odds / boundary);
          target += log_sum_exp(log1m(stray) + density - log(answered), guess);
        } else target += guess;
        q[c] += a[rec[i,j]] * (out[i,j,t] - q[c]);
      }
    }
  }
}
