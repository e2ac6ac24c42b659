# Binomial and Poisson fits from glm, sandwich, clubSandwich and brglm2. Run from the project's root:
#   Rscript tests/oracle/glm.R
library(sandwich)
library(clubSandwich)
library(brglm2)

d <- head(read.csv("examples/anes96.csv", stringsAsFactors = TRUE), 120)
d$g <- floor(sqrt(2 * seq_len(nrow(d)) + 2))
d$w <- 1 + seq_len(nrow(d)) %% 3
d$week <- 7
models <- list(
  logit = list(vote ~ age + selfLR + educ, binomial(), NULL),
  probit = list(vote ~ age + selfLR + educ, binomial("probit"), NULL),
  weighted = list(vote ~ age + selfLR + educ, binomial(), d$w),
  trials = list(cbind(TVnews, week - TVnews) ~ age + selfLR + educ, binomial(), NULL),
  poisson = list(TVnews ~ selfLR + educ + offset(log(age)), poisson(), NULL),
  absorbed = list(TVnews ~ selfLR + educ + factor(g) + factor(w) + offset(log(age)), poisson(), NULL)
)
shown <- c("selfLR", "educ")

found <- lapply(models, function(each) {
  d$prior <- if (is.null(each[[3]])) 1 else each[[3]]
  m <- glm(each[[1]], each[[2]], d, prior, control = list(epsilon = 1e-14, maxit = 100))
  m <- update(m, start = coef(m))
  errors <- function(v) sqrt(diag(as.matrix(v)))[shown]
  firth <- update(m, start = NULL, method = "brglmFit",
                  control = list(type = "MPL_Jeffreys", epsilon = 1e-12, maxit = 500))
  list(
    estimate = coef(m)[shown], classical = errors(vcov(m)), firth = coef(firth)[shown],
    hc0 = errors(vcovHC(m, "HC0")), hc1 = errors(vcovHC(m, "HC1")),
    hc2 = errors(vcovHC(m, "HC2")), hc3 = errors(vcovHC(m, "HC3")),
    cr1 = errors(vcovCL(m, d$g, type = "HC1")), cr3 = if (length(coef(m)) < 5) errors(vcovCR(m, d$g, "CR3")),
    cr2 = errors(vcovCR(m, d$g, "CR2")),
    fitted = head(fitted(m), 3), leverage = head(hatvalues(m), 3)
  )
})
jsonlite::write_json(found, "tests/oracle/glm.json", digits = 12, auto_unbox = TRUE)
