# Made-up follow-up and R's answers for it. Run from this folder: Rscript follow_up.R
suppressMessages({library(survival); library(riskRegression); library(prodlim); library(geepack); library(pec)})
set.seed(7)
horizon <- 5
tight <- coxph.control(eps = 1e-12, toler.chol = 1e-14, iter.max = 100)

site <- function(name, n, step, digits) {
  lp <- rnorm(n, -0.9, 0.9)
  ends <- cbind(rexp(n, 0.09), rexp(n, exp(0.8 * lp) / 5), rexp(n, 0.06))
  time <- pmin(apply(ends, 1, min), 7)
  data.frame(site = name, time = floor(time / step) * step, cause = ifelse(time < 7, max.col(-ends) - 1, 0),
             risk = pmin(pmax(round(1 - exp(-exp(lp)), digits), 0.05), 0.95), weight = round(runif(n, 0.3, 3), 2))
}
data <- rbind(site("a", 150, 2^-16, 6), site("b", 200, 1, 1), site("c", 40, 0.25, 2))
write.csv(data, "follow_up_data.csv", row.names = FALSE, quote = FALSE)

answers <- NULL
keep <- function(measure, estimate, se = NA) {
  answers <<- rbind(answers, data.frame(kind, site = name, measure, estimate = as.numeric(estimate), se = as.numeric(se)))
}
spline <- function(x, knots) Hmisc::rcspline.eval(x, knots = knots, inclx = TRUE)
blom <- function(lp) ave(qnorm((rank(lp, ties.method = "first") - 3 / 8) / (length(lp) + 1 / 4)), lp)
errors <- function(gap) keep(c("e_avg", "e_50", "e_90", "e_max"), c(mean(gap), quantile(gap, c(0.5, 0.9)), max(gap)))
concord <- function(measure, fit) keep(measure, fit$concordance, sqrt(fit$var))
scores <- function(d, status) {
  # Score has no controls among those censored exactly at the horizon, so they are moved just past it.
  frame <- data.frame(time = d$time + 1e-3 * (d$time == horizon & status == 0), status)
  s <- Score(list(d$risk), Hist(time, status) ~ 1, frame, times = horizon, cause = 1, summary = "ipa")
  keep("auc", s$AUC$score$AUC, s$AUC$score$se)
  keep("brier", s$Brier$score$Brier[2], s$Brier$score$se[2])
  keep("scaled_brier", s$Brier$score$IPA[2])
}

for (name in c("all", unique(data$site))) {
  d <- if (name == "all") data else data[data$site == name, ]
  d <- transform(d, lp = log(-log(1 - risk)), t = pmin(time, horizon), k = cause * (time <= horizon), id = seq_along(time))
  d$z <- blom(d$lp)

  kind <- "survival"
  concord("c", concordance(Surv(t, k == 1) ~ risk, d, reverse = TRUE))
  concord("c_uno", concordance(Surv(t, k == 1) ~ risk, d, timewt = "n/G2", reverse = TRUE))
  km <- summary(survfit(Surv(t, k == 1) ~ 1, d), times = horizon)
  keep("observed", 1 - km$surv, km$std.err)
  keep("oe", (1 - km$surv) / mean(d$risk), km$std.err / mean(d$risk))
  shift <- uniroot(function(a) mean(exp(-exp(d$lp + a))) - km$surv, c(-5, 5), tol = 1e-13)$root
  keep("intercept", shift, km$std.err / mean(exp(d$lp + shift - exp(d$lp + shift))))
  fit <- coxph(Surv(t, k == 1) ~ lp, d, control = tight)
  keep("slope", coef(fit), sqrt(vcov(fit)))
  keep("slope_robust", coef(fit), sqrt(sum(residuals(fit, "dfbeta")^2)))
  fit <- coxph(Surv(t, k == 1) ~ z, d, control = tight)
  keep("d", coef(fit) * sqrt(8 / pi), sqrt(vcov(fit) * 8 / pi))
  keep("r2_d", coef(fit)^2 / (pi^2 / 6 + coef(fit)^2))
  own <- quantile(d$lp, c(0.1, 0.5, 0.9))
  fit <- coxph(Surv(t, k == 1) ~ spline(lp, own), d, control = tight)
  errors(abs(1 - as.numeric(summary(survfit(fit, d), times = horizon)$surv) - d$risk))
  fit <- coxph(Surv(t, k == 1) ~ lp + weight + offset(z / 2), d, control = tight)
  keep(c("term_1", "term_2"), coef(fit), sqrt(diag(vcov(fit))))
  scores(d, as.numeric(d$cause == 1))

  kind <- "weighted"
  concord("c", concordance(Surv(t, k == 1) ~ risk, d, weights = weight, reverse = TRUE))
  concord("c_uno", concordance(Surv(t, k == 1) ~ risk, d, weights = weight, timewt = "n/G2", reverse = TRUE))
  km <- summary(survfit(Surv(t, k == 1) ~ 1, d, weights = weight, id = id, robust = TRUE), times = horizon)
  keep("observed", 1 - km$surv, km$std.err)
  fit <- coxph(Surv(t, k == 1) ~ lp, d, weights = weight, robust = TRUE, control = tight)
  keep("slope", coef(fit), sqrt(vcov(fit)))

  kind <- "competing_risks"
  concord("c", concordance(Surv(ifelse(k == 2, horizon + 1, t), k == 1) ~ risk, d, reverse = TRUE))
  if (name == "a") { # pec weighs ties of an event with censoring otherwise, and this site has none.
    found <- pec::cindex(list(matrix(d$risk)), Hist(time, cause) ~ 1, d, eval.times = horizon, cause = 1, verbose = FALSE)
    keep("c_uno", found$AppCindex[[1]])
  }
  aj <- summary(survfit(Surv(t, factor(k)) ~ 1, d), times = horizon)
  keep("observed", aj$pstate[2], aj$std.err[2])
  keep("oe", aj$pstate[2] / mean(d$risk), aj$std.err[2] / mean(d$risk))
  incidence <- function(rows) summary(survfit(Surv(t, factor(k)) ~ 1, d[rows, ], se.fit = FALSE), times = horizon)$pstate[2]
  d$pseudo <- nrow(d) * aj$pstate[2] - (nrow(d) - 1) * sapply(-d$id, incidence)
  gee <- function(formula) summary(geese(formula, data = d, id = id, scale.fix = TRUE, family = gaussian,
    mean.link = "cloglog", control = geese.control(epsilon = 1e-11, maxit = 500)))$mean
  fit <- gee(pseudo ~ offset(lp))
  keep("intercept", fit$estimate, fit$san.se)
  fit <- gee(pseudo ~ offset(lp) + lp)
  keep(c("line_intercept", "slope"), fit$estimate + 0:1, fit$san.se)
  smooth <- meanNeighbors(d$risk, d$pseudo, bandwidth = 0.05)
  errors(abs(smooth$averageY[match(d$risk, smooth$uniqueX)] - d$risk))
  long <- finegray(Surv(t + 1, factor(k)) ~ z + id, d, etype = "1")
  fit <- coxph(Surv(fgstart, fgstop, fgstatus) ~ z, long, weights = fgwt, cluster = id, control = tight)
  keep("d", coef(fit) * sqrt(8 / pi), sqrt(vcov(fit) * 8 / pi))
  scores(d, d$cause)
}
write.csv(answers, "follow_up.csv", row.names = FALSE, quote = FALSE, na = "")
