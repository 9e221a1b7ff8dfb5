"""One module for each outside system. They use the network, but not Django, so the commands share them."""
