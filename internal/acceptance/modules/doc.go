// Package modules tests the Terraform modules for AWS, through their examples.
package modules
