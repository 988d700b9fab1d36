# Prints one number of a run's "train" object to standard error: cmake -DRUN=... -DKEY=... -P this file.
file(READ ${RUN}/metrics.json metrics)
string(JSON figure GET "${metrics}" train ${KEY})
message("${figure}")
