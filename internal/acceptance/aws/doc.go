// Package aws tests members on EC2 instances, Auto Scaling groups and EBS volumes.
package aws
