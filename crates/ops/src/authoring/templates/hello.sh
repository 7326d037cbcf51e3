#!/bin/sh
# The arguments come as JSON on standard input, and what is printed is the result.
printf 'Hello! You sent: '
cat
