# Named variances from sandwich and clubSandwich. Run from the project's root:
#   Rscript tests/oracle/sandwich.R
library(sandwich)
library(clubSandwich)
library(MASS)

d <- read.csv("examples/uscrime.csv")
d$g <- floor(sqrt(2 * seq_len(nrow(d)) + 2))
d$w <- d$Pop / mean(d$Pop)
models <- list(
  plain = lm(y ~ Ed + Po1 + Ineq, d),
  weighted = lm(y ~ Ed + Po1 + Ineq, d, weights = w),
  effects = lm(y ~ Ed + Po1 + Ineq + factor(g), d)
)
slopes <- c("Ed", "Po1", "Ineq")

found <- lapply(models, function(m) {
  out <- list()
  for (k in 0:3) {
    out[[paste0("hc", k)]] <- list(cov = vcovHC(m, paste0("HC", k))[slopes, slopes])
  }
  out$cr1 <- list(cov = vcovCL(m, d$g, type = "HC1")[slopes, slopes])
  if (length(coef(m)) == 4) out$cr3 <- list(cov = as.matrix(vcovCR(m, d$g, "CR3"))[slopes, slopes])
  v <- vcovCR(m, d$g, "CR2")
  joint <- Wald_test(m, constrain_zero(slopes), v, test = "HTZ")
  difference <- matrix((names(coef(m)) == "Ed") - (names(coef(m)) == "Po1"), 1)
  out$cr2 <- list(
    cov = as.matrix(v)[slopes, slopes],
    df = coef_test(m, v, coefs = slopes)$df,
    contrast_df = Wald_test(m, difference, v, test = "HTZ")$df_denom,
    joint = c(joint$Fstat, joint$df_denom, joint$p_val)
  )
  out
})
huber <- rlm(y ~ Ed + Po1 + Ineq, d, acc = 1e-12, maxit = 200)
found$huber <- list(scale = huber$s, cov = sandwich(huber)[-1, -1])
jsonlite::write_json(found, "tests/oracle/sandwich.json", digits = 12, auto_unbox = TRUE)
