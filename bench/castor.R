# Times castor on a tree and labels: Rscript castor.R TASK TREE LABELS CLASSES RATES OUT
#
# TASK is "tips" (hsp_mk_model), "ancestors" (asr_mk_model) or "fit" (fit_mk, from one start).
# LABELS holds one trait after another. RATES is a model to fit, such as ER or ARD, or a matrix by
# rows, with commas. OUT receives the CPU seconds, and then for each trait the log-likelihood,
# the matrix by rows, and for "tips" their posteriors.
suppressMessages(library(castor))
arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
tree <- read_tree(file = arguments[2])
# castor orders the tips in its own way. Tip "t7" is entry 7 of the labels and of the posteriors.
places <- as.integer(substring(tree$tip.label, 2)) + 1
traits <- matrix(readBin(arguments[3], "integer", file.size(arguments[3]) / 4), length(places))
traits <- ifelse(traits < 0, NA, traits + 1L)[places, , drop = FALSE]
classes <- as.integer(arguments[4])

model <- arguments[5]
rates <- NULL
if (grepl(",", model)) {
  rates <- matrix(as.numeric(strsplit(model, ",")[[1]]), classes, byrow = TRUE)
  model <- "ER"
}
solve <- function(states) {
  if (task == "fit") {
    return(fit_mk(tree, classes, states, rate_model = model, root_prior = "flat", Ntrials = 1,
                  check_input = FALSE, verbose = FALSE))
  }
  method <- if (task == "tips") hsp_mk_model else asr_mk_model
  method(tree, states, classes, rate_model = model, transition_matrix = rates, root_prior = "flat",
         check_input = FALSE)
}
used <- system.time(results <- lapply(seq_len(ncol(traits)), function(i) solve(traits[, i])))
answers <- lapply(results, function(result) {
  stopifnot(result$success)
  posteriors <- if (task == "tips") t(result$likelihoods[order(places), ])
  c(result$loglikelihood, t(result$transition_matrix), posteriors)
})
writeBin(c(used[["user.self"]] + used[["sys.self"]], unlist(answers)), arguments[6])
