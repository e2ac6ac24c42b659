# Newey-West and Driscoll-Kraay variances from sandwich and fixest. Run from the project's root:
#   Rscript tests/oracle/series.R
library(fixest)

d <- read.csv("examples/uscrime.csv")
row <- seq_len(nrow(d)) - 1
d$unit <- row %% 4
d$period <- row %/% 4 + 2 * (row > 23)
slopes <- c("Ed", "Po1")
newey <- function(m) sandwich::NeweyWest(m, lag = 3, prewhite = FALSE, adjust = TRUE)[slopes, slopes]
kraay <- function(formula, ...) {
  unclass(vcov(feols(formula, d, ...), vcov = DK(2) ~ period))[slopes, slopes]
}
found <- list(
  series = newey(lm(y ~ Ed + Po1, d)),
  weighted_series = newey(lm(y ~ Ed + Po1, d, weights = Pop)),
  pooled = kraay(y ~ Ed + Po1),
  unit = kraay(y ~ Ed + Po1 | unit),
  both = kraay(y ~ Ed + Po1 | unit + period),
  weighted = kraay(y ~ Ed + Po1 | unit, weights = ~Pop)
)
entries <- sapply(found, function(v) paste(sprintf("%.12g", v), collapse = ", "))
lines <- paste0('"', names(found), '": [', entries, "]", collapse = ",\n")
writeLines(c("{", lines, "}"), "tests/oracle/series.json")
