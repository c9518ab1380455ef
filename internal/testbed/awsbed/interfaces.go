package awsbed

import (
	"cmp"
	"fmt"
	"net/netip"
)

var interfaceHandlers = map[string]handler{
	"CreateNetworkInterface":    (*Cloud).createInterface,
	"DescribeNetworkInterfaces": (*Cloud).describeInterfaces,
	"DeleteNetworkInterface":    (*Cloud).deleteInterface,
}

// primary starts the parameters of an instance's only network interface.
const primary = "NetworkInterface.1."

// connect settles a new instance's address. It spells the parameters so that moto frees the address on termination.
func (c *Cloud) connect(p Params) (address string, err error) {
	p.fill(primary+"DeviceIndex", "0")
	if id := p[primary+"NetworkInterfaceId"]; id != "" {
		answer, err := c.moto(EC2, "DescribeNetworkInterfaces", Params{"NetworkInterfaceId.1": id})
		if err != nil {
			return "", err
		}
		if p["SubnetId"] != "" {
			return "", faultf("InvalidParameterCombination", "A network interface may not specify both a network interface ID and a subnet")
		}
		if c.holderOf(id) != nil {
			return "", faultf("InvalidNetworkInterface.InUse", "Interface: [%s] in use.", id)
		}
		item := answer.first("networkInterfaceSet/item")
		p["Placement.AvailabilityZone"] = item.Text("availabilityZone")
		return item.Text("privateIpAddress"), nil
	}
	subnet := cmp.Or(p["SubnetId"], p[primary+"SubnetId"])
	address, err = c.allocate(subnet, cmp.Or(p["PrivateIpAddress"], p[primary+"PrivateIpAddress"], p[primary+"PrivateIpAddresses.1.PrivateIpAddress"]))
	delete(p, "SubnetId")
	delete(p, "PrivateIpAddress")
	p[primary+"SubnetId"], p[primary+"PrivateIpAddress"], p[primary+"DeleteOnTermination"] = subnet, address, "true"
	return address, err
}

func (c *Cloud) holderOf(interfaceID string) *Instance {
	for _, i := range c.instances {
		if i.fixedInterface == interfaceID && i.state != Terminated {
			return i
		}
	}
	return nil
}

// FreeAddressOf lets the next instance in a terminated one's subnet have its address, as EC2 may.
func (c *Cloud) FreeAddressOf(terminated *Instance) {
	c.locked(func() { delete(c.addressesMet, terminated.Address) })
}

// allocate checks the wanted address, or picks one that nothing has had before or that has been freed.
func (c *Cloud) allocate(subnet, wanted string) (string, error) {
	answer, err := c.moto(EC2, "DescribeSubnets", Params{"SubnetId.1": subnet})
	if err != nil {
		return "", err
	}
	block, err := netip.ParsePrefix(answer.Text("subnetSet/item/cidrBlock"))
	if err != nil || !c.CIDR.Contains(block.Addr()) || block.Bits() < c.CIDR.Bits() {
		return "", fmt.Errorf("subnet %q must lie inside the Cloud's CIDR, %s", subnet, c.CIDR)
	}
	if wanted != "" {
		if address, err := netip.ParseAddr(wanted); err != nil || !block.Contains(address) {
			return "", faultf("InvalidParameterValue", "Address %s does not fall within the subnet's address range", wanted)
		}
		for _, i := range c.instances {
			if i.Address == wanted && i.state != Terminated {
				return "", faultf("InvalidIPAddress.InUse", "Address %s is in use.", wanted)
			}
		}
		c.addressesMet[wanted] = true
		return wanted, nil
	}
	// AWS keeps a subnet's first four addresses, and its last.
	for address := block.Addr().Next().Next().Next().Next(); block.Contains(address.Next()); address = address.Next() {
		if !c.addressesMet[address.String()] {
			c.addressesMet[address.String()] = true
			return address.String(), nil
		}
	}
	return "", faultf("InsufficientFreeAddressesInSubnet", "There are not enough free addresses in subnet '%s'", subnet)
}

func (c *Cloud) createInterface(p Params) (*Node, error) {
	listed := p["PrivateIpAddresses.1.PrivateIpAddress"]
	address, err := c.allocate(p["SubnetId"], cmp.Or(p["PrivateIpAddress"], listed))
	if err != nil {
		return nil, err
	}
	if listed == "" {
		p["PrivateIpAddress"] = address
	}
	return c.moto(EC2, "CreateNetworkInterface", p)
}

// Moto leaves an interface attached to a terminated instance.
func (c *Cloud) describeInterfaces(p Params) (*Node, error) {
	answer, err := c.moto(EC2, "DescribeNetworkInterfaces", p)
	for _, item := range answer.All("networkInterfaceSet/item") {
		if i, err := c.instance(item.Text("attachment/instanceId")); err == nil && i.state == Terminated {
			item.remove("attachment")
			item.put(leaf("status", "available"))
		}
	}
	return answer, err
}

func (c *Cloud) deleteInterface(p Params) (*Node, error) {
	if id := p["NetworkInterfaceId"]; c.holderOf(id) != nil {
		return nil, faultf("InvalidNetworkInterface.InUse", "Network interface '%s' is currently in use.", id)
	}
	return c.moto(EC2, "DeleteNetworkInterface", p)
}
