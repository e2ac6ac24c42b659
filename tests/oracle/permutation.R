# Exact permutation p-values from R's coin package. Run from the project root:
#   Rscript tests/oracle/permutation.R
suppressMessages(library(coin))
set.seed(1)
d <- data.frame(y = round(rexp(14), 1), arm = factor(rep(c("a", "b"), 7)),
                site = factor(rep(1:2, c(5, 9))), pair = factor(rep(1:7, each = 2)))
d$y <- d$y + 0.5 * (d$arm == "b") + (d$site == 2)

# coin's statistic is the first level's sum, so its "less" is the second level's "greater".
tails <- function(formula) {
  p <- function(side) pvalue(oneway_test(formula, d, alternative = side, distribution = "exact"))
  list(greater = as.numeric(p("less")), less = as.numeric(p("greater")))
}
three <- data.frame(y = d$y[1:9], arm = factor(rep(c("a", "b", "c"), c(2, 3, 4))))
overall <- oneway_test(y ~ arm, three, distribution = approximate(nresample = 2e6))

out <- list(data = d, groups = tails(y ~ arm), pairs = tails(y ~ arm | pair),
            strata = tails(y ~ arm | site), three = three, overall = as.numeric(pvalue(overall)))
jsonlite::write_json(out, "tests/oracle/permutation.json", digits = 12, auto_unbox = TRUE,
                     dataframe = "columns")
