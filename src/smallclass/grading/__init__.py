"""From a file of unmarked answers to final marks: `smallclass grade` and `gradebook`."""
