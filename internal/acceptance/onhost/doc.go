// Package onhost tests the agent: its command line, recovery with no Terraform, and patching and reboots in turn.
package onhost
