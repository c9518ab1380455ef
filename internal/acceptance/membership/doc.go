// Package membership tests adding, replacing, repairing and removing members.
package membership
