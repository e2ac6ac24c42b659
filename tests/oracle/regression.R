# Writes regression.json. Run from the project root: Rscript tests/oracle/regression.R
suppressMessages({library(MASS); library(quantreg); library(sandwich); library(jsonlite)})
d <- read.csv("examples/uscrime.csv")
w <- d$Pop
g <- seq_len(nrow(d)) %% 8
se <- function(v) unname(sqrt(diag(v)))
table <- function(s) list(estimate = unname(s[, 1]), se = unname(s[, 2]))

ols <- lm(y ~ ., d)
small <- y ~ Ed + Po1 + Ineq
wls <- lm(y ~ ., d, weights = w)
huber <- rlm(y ~ ., d, acc = 1e-13, maxit = 2000)
factors <- lm(y ~ factor(So) * Ed + log(Pop), d)
quantiles <- lapply(c(0.25, 0.5, 0.9), function(q) list(
  q = q,
  objective = rq(y ~ ., q, d)$rho,
  estimate = unname(coef(rq(y ~ ., q, d))),
  weighted = unname(coef(rq(y ~ ., q, d, weights = w))),
  small_se = unname(summary(rq(small, q, d), se = "iid")$coefficients[, 2])
))
write_json(list(
  ols = table(coef(summary(ols))),
  interval = unname(confint(ols)),
  leverage = unname(hatvalues(ols)),
  hc2 = se(vcovHC(ols, "HC2")),
  jackknife = se(cov(lm.influence(ols)$coefficients) * (nrow(d) - 1)^2 / nrow(d)),
  cr2 = se(vcovCL(lm(small, d), cluster = g, type = "HC2")),
  joint = anova(lm(y ~ . - U1 - U2 - GDP, d), ols)[2, "Pr(>F)"],
  prediction = unname(predict(ols, d[1:3, ], interval = "confidence")),
  wls = table(coef(summary(wls))),
  factors = table(coef(summary(factors))),
  huber = c(table(coef(summary(huber))), scale = huber$s),
  quantiles = quantiles
), "tests/oracle/regression.json", digits = 13, auto_unbox = TRUE)
