# Made-up follow-up in which censoring depends on risk, and R's answers. Run from this folder: Rscript censoring.R
suppressMessages({library(survival); library(riskRegression); library(prodlim)})
set.seed(11)
horizon <- 5
n <- 900
lp <- rnorm(n, -1.2, 0.9)
ends <- cbind(rexp(n, 0.09 * exp(0.6 * (lp + 1.2))), rexp(n, exp(lp) / 5), rexp(n, 0.04))
d <- data.frame(time = round(apply(ends, 1, min), 6), cause = max.col(-ends, "first") - 1, risk = round(1 - exp(-exp(lp)), 6))
write.csv(d, "censoring_data.csv", row.names = FALSE, quote = FALSE)
d$lp <- log(-log(1 - d$risk))

# Score models censoring over all follow-up, so that is first cut just past the horizon, by an event that is not used.
past <- d$time > horizon
d$cause[past] <- 1
d$time[past] <- horizon + 1
answers <- NULL
keep <- function(measure, estimate, se = NA) {
  answers <<- rbind(answers, data.frame(measure, estimate = as.numeric(estimate), se = as.numeric(se)))
}
s <- Score(list(d$risk), Hist(time, cause) ~ lp, d, times = horizon, cause = 1, cens.model = "cox", null.model = FALSE)
keep("auc", s$AUC$score$AUC, s$AUC$score$se)
keep("brier", s$Brier$score$Brier, s$Brier$score$se)

fit <- coxph(Surv(time, cause == 0) ~ lp, d, x = TRUE)
base <- basehaz(fit, centered = FALSE)
before <- stepfun(base$time, c(0, base$hazard))(pmin(d$time, horizon) - 1e-9)
w <- (d$cause > 0) * exp(before * exp(coef(fit) * d$lp))
case <- d$cause == 1 & !past
keep("log_ratio", coef(fit) * sd(d$lp) * sqrt((n - 1) / n))
keep("observed", weighted.mean(case, w))
known <- transform(d, w = w, time = ifelse(cause == 2, horizon + 1, time), case = case)[w > 0, ]
keep("c_uno", concordance(Surv(time, case) ~ risk, known, weights = w, reverse = TRUE)$concordance)
keep("z", sqrt(coxph(Surv(time, cause == 0) ~ lp, d, robust = TRUE)$rscore))
write.csv(answers, "censoring.csv", row.names = FALSE, quote = FALSE, na = "")
