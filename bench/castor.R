# Times castor on a tree and labels: Rscript castor.R TREE LABELS CLASSES RATE OUT
# RATE is a number or "auto". OUT receives the CPU seconds, the rate, the log-likelihood and the
# tips' posteriors.
suppressMessages(library(castor))
arguments <- commandArgs(trailingOnly = TRUE)
tree <- read_tree(file = arguments[1])
# castor orders the tips in its own way. Tip "t7" is entry 7 of the labels and of the posteriors.
places <- as.integer(substring(tree$tip.label, 2)) + 1
labels <- readBin(arguments[2], "integer", length(places))[places]
classes <- as.integer(arguments[3])

rates <- NULL
if (arguments[4] != "auto") {
  rates <- matrix(as.numeric(arguments[4]), classes, classes)
  diag(rates) <- -(classes - 1) * rates[1, 2]
}
used <- system.time(
  result <- hsp_mk_model(tree, ifelse(labels < 0, NA, labels + 1L), classes, rate_model = "ER",
                         transition_matrix = rates, root_prior = "flat", check_input = FALSE)
)
stopifnot(result$success)
posteriors <- t(result$likelihoods[order(places), ])
seconds <- used[["user.self"]] + used[["sys.self"]]
writeBin(c(seconds, result$transition_matrix[1, 2], result$loglikelihood, posteriors), arguments[5])
