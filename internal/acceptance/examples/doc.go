// Package examples tests that the examples and the guides work as written.
package examples
