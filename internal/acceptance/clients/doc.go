// Package clients tests real clients behind a real load balancer: kube-apiserver, Patroni and HAProxy.
package clients
