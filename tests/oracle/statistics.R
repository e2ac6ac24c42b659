# Reference values from R's boot package. Run from the project root:
#   Rscript tests/oracle/statistics.R
library(boot)
set.seed(1)
x <- round(rexp(25), 2)
y <- round(x + rnorm(25) + 2, 2)
stratum <- rep(1:2, c(10, 15))
d <- cbind(x, y)

statistics <- list(
  mean = function(d, w) sum(w * d[, 1]) / sum(w),
  var = function(d, w) sum(w * d[, 1]^2) / sum(w) - (sum(w * d[, 1]) / sum(w))^2,
  ratio = function(d, w) sum(w * d[, 1]) / sum(w * d[, 2]),
  pearson = corr
)

# The influence values on a resample's own rows, for the studentized interval.
influence <- list(
  mean = function(d) d[, 1] - mean(d[, 1]),
  ratio = function(d) (d[, 1] - d[, 2] * sum(d[, 1]) / sum(d[, 2])) / mean(d[, 2])
)

reference <- function(name) {
  f <- statistics[[name]]
  L <- empinf(data = d, statistic = f, type = "inf", stype = "w", eps = 1e-5)
  both <- function(d, i) {
    variance <- if (name %in% names(influence)) var.linear(influence[[name]](d[i, ])) else 1
    c(f(d[i, ], rep(1 / 25, 25)), variance)
  }
  limits <- boot.ci(boot(d, both, R = 99999), type = c("bca", "stud"), L = L)
  out <- list(influence = L, abc = abc.ci(d, f, eps = 1e-4)[2:3], bca = limits$bca[4:5])
  if (name %in% names(influence)) out$studentized <- limits$student[4:5]
  out
}

# boot gives each stratum a total weight of 1; the strata's shares go in here.
share <- (table(stratum) / 25)[stratum]
in_strata <- function(d, w) statistics$ratio(d, w * as.vector(share))
stratified <- list(
  influence = empinf(data = d, statistic = in_strata, type = "inf", stype = "w",
                     strata = stratum, eps = 1e-5),
  abc = abc.ci(d, in_strata, strata = stratum, eps = 1e-4)[2:3]
)

out <- list(x = x, y = y, stratum = stratum, stratified_ratio = stratified,
            plain = sapply(names(statistics), reference, simplify = FALSE))
jsonlite::write_json(out, "tests/oracle/statistics.json", digits = 8)
