#!/bin/sh
# Reads {"service": NAME} and gives the first error that services.log has for it.
service=$(sed 's/.*"service": *"\([a-z-]*\)".*/\1/')
line=$(grep -F " $service ERROR " services.log | head -n 1 | cut -d ' ' -f 4- | tr -d '"\\')
printf '{"line": "%s"}\n' "$line"
