# Fits with absorbed effects, from lm on dummies with clubSandwich, or from fixest. Run from the
# project's root, once for each, since the two packages need not be installed together:
#   Rscript tests/oracle/panels.R dummies
#   Rscript tests/oracle/panels.R fixest
source <- commandArgs(trailingOnly = TRUE)[1]

# An unbalanced panel with two singletons, which tests/panels/conftest.py builds in the same way.
i <- 0:239
d <- data.frame(
  unit = floor(sqrt(3 * i)), year = (i * i + i %/% 3) %% 7, shop = (i %/% 2) %% 5,
  x = sin(i * i), z = cos(3 * i) + i / 100, w = 1 + i %% 4
)
d$y <- d$x - d$z + sin(d$unit) + d$year / 3 + sin(7 * i^2 + 1) * (1 + abs(d$x))
d$state <- d$unit %/% 3
effects <- list(one = "unit", two = c("unit", "year"), three = c("unit", "year", "shop"))
slopes <- c("x", "z")

dummies <- function(factors, w) {
  d$weight <- w
  d <- d[ave(d$x, d$unit, FUN = length) > 1, ]
  m <- lm(reformulate(c(slopes, sprintf("factor(%s)", factors)), "y"), d, weights = weight)
  out <- list(estimate = coef(m)[slopes], classical = list(cov = vcov(m)[slopes, slopes]))
  for (k in 0:3) {
    out[[paste0("hc", k)]] <- list(cov = sandwich::vcovHC(m, paste0("HC", k))[slopes, slopes])
  }
  for (cluster in c("unit", "state", "year")) {
    v <- clubSandwich::vcovCR(m, d[[cluster]], "CR2")
    out[[paste("cr2", cluster)]] <- list(
      cov = as.matrix(v)[slopes, slopes], df = clubSandwich::coef_test(m, v, coefs = slopes)$df
    )
  }
  out
}

fixest <- function(factors, w) {
  d$weight <- w
  m <- fixest::feols(
    as.formula(paste("y ~ x + z |", paste(factors, collapse = "+"))), d,
    weights = ~weight, fixef.tol = 1e-11, notes = FALSE
  )
  out <- list(estimate = coef(m), r_squared = fixest::r2(m, "wr2"))
  out$hc1 <- list(cov = matrix(vcov(m, "hetero"), 2))
  for (cluster in c("unit", "state", "year", "shop", "unit year", "state shop")) {
    v <- vcov(m, cluster = strsplit(cluster, " ")[[1]], attr = TRUE, vcov_fix = FALSE)
    out[[paste("cr1", cluster)]] <- list(cov = matrix(v, 2), df = attr(v, "df.t"))
  }
  out
}

found <- lapply(effects, function(factors) {
  list(equal = get(source)(factors, rep(1, nrow(d))), weighted = get(source)(factors, d$w))
})
path <- sprintf("tests/oracle/panels_%s.json", source)
jsonlite::write_json(found, path, digits = 12, auto_unbox = TRUE)
