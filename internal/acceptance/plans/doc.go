// Package plans tests what an operator reads: the rendered plan, the progress log, and the error of a failed apply.
package plans
