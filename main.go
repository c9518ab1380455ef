// Command terraform-provider-etcd is the Terraform provider that runs etcd clusters.
package main

import (
	"context"
	"flag"
	"log"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"

	"github.com/quorumkeep/terraform-provider-etcd/internal/provider"
)

// version is set by the linker in releases.
var version = "dev"

func main() {
	debug := flag.Bool("debug", false, "wait for Terraform to attach, for use with a debugger")
	flag.Parse()

	options := providerserver.ServeOpts{Address: "registry.terraform.io/quorumkeep/etcd", Debug: *debug}
	if err := providerserver.Serve(context.Background(), provider.New(version, time.Now), options); err != nil {
		log.Fatal(err)
	}
}
