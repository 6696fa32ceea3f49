# Writes patients.rds, workspace.RData and with_fit.RData. Run it in this folder.
patients <- data.frame(
  site = c("007", "Z\u00fcrich", NA),
  grade = factor(c("low", NA, "high"), levels = c("low", "high"), ordered = TRUE),
  nodes = c(1L, NA, 3L),
  risk = c(0.1, NA, 1 / 3),
  died = c(TRUE, NA, FALSE),
  entry = as.Date(c("2020-01-31", NA, "1930-02-01")),
  seen = as.POSIXct(c("2020-01-31 23:30", NA, "2020-02-01 00:30"), tz = "America/New_York"),
  local = as.POSIXct(c("2020-01-31 12:00", NA, NA)),
  days = as.difftime(c(10, NA, 30), units = "days"),
  row.names = c("a", "b", "c")
)
patients$scaled <- scale(c(1, 2, 3))
patients$named <- structure(c(1.5, 2.5, NA), label = "A label")
patients$sex <- structure(c(1, 2, 9), labels = c(male = 1, female = 2, refused = 9), na_values = 9,
                          class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double"))
# The bits of 2^62 + 1, 2^62 + 2 and 2^62, as the package bit64 stores them.
patients$id <- structure(2 + c(1, 2, 0) * 2^-51, class = "integer64")
class(patients) <- c("tbl_df", "tbl", "data.frame")
saveRDS(patients, "patients.rds", compress = "gzip")

first <- data.frame(x = 1:2)
second <- data.frame(y = 3:5)
note <- "not a table"
save(first, second, note, file = "workspace.RData")

stays <- data.frame(y = c(0, 1, 1), x = c(1, 3, 2))
stays$grade <- addNA(factor(c("a", NA, "b")))
stays$sex <- structure(c("m", "f", "m"), labels = c(Male = "m", Female = "f"),
                       class = c("haven_labelled", "vctrs_vctr", "character"))
stays$came <- strptime(c("2024-03-30 12:00:00.25", NA, "2024-10-26 12:00:00"), "%F %H:%M:%OS", tz = "Europe/London")
stays$left <- as.POSIXct(c("2024-03-31 12:00:00.75", NA, "2024-10-27 12:00:00"), tz = "Europe/London")
stays$notes <- list(1:2, NULL, "a")
stays$follow_up <- survival::Surv(stays$x, stays$y)
fit <- suppressWarnings(glm(y ~ x, binomial, stays[1:2]))
bytes <- as.raw(1:3)
package <- as.environment("package:stats")
suppressWarnings(save(fit, bytes, package, stays, file = "with_fit.RData", compress = "xz"))
