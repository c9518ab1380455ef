// Package bench times whole commands and large databases. It holds only benchmarks.
package bench
