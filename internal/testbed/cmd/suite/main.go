// Command suite lists the acceptance tests for their runner. go generate starts it in their folder.
package main

import (
	"log"
	"os"

	"github.com/quorumkeep/terraform-provider-etcd/internal/testbed/suite"
)

func main() {
	list, err := suite.List(".")
	if err != nil {
		log.Fatal(err)
	}
	if err := os.WriteFile(suite.File, list, 0o644); err != nil {
		log.Fatal(err)
	}
}
