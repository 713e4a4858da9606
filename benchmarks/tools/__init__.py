"""fastscan and its peers (the scanners that it is compared with) behind the interface `Tool`."""
