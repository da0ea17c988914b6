#!/bin/sh
# Prints a 512 x 1024 example at another size. Usage: resize.sh FILE ROWS COLUMNS
exec sed -e "s/512/ROWS/g; s/1024/COLUMNS/g; s/1\.024000e+03/COLUMNS.0/g" \
  -e "s/ROWS/$2/g; s/COLUMNS/$3/g" "$1"
