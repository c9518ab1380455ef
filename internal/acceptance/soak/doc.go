// Package soak tests real applies under random faults.
package soak
