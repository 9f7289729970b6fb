package cloud

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
)

func eksPool(d *schema.ResourceData) pool {
	return pool{
		label:   "eks.amazonaws.com/nodegroup",
		name:    text(d, "node_group_name"),
		machine: text(d, "instance_types.0"),
		count:   d.Get("scaling_config.0.desired_size").(int),
	}
}

func (c *Cloud) eksResources() map[string]*schema.Resource {
	const arn = "arn:aws:eks:lab-1:000000000000:"
	groups := 0
	return map[string]*schema.Resource{
		"aws_eks_cluster": newResource(
			attributes{
				"name":                  forcesNew(optional(schema.TypeString)),
				"version":               computed(optional(schema.TypeString)),
				"arn":                   output(),
				"endpoint":              output(),
				"certificate_authority": secretBlock(attributes{"data": output()}),
			},
			func(d *schema.ResourceData) error {
				d.SetId(text(d, "name"))
				authority := []any{map[string]any{"data": c.authority()}}
				return setAll(d, map[string]any{
					"arn": arn + "cluster/" + d.Id(), "endpoint": c.cluster.Config.Host, "certificate_authority": authority,
				})
			},
			nothing,
			func(*schema.ResourceData) error { return c.deleteCluster() }),
		"aws_eks_node_group": newResource(
			attributes{
				"cluster_name":           forcesNew(optional(schema.TypeString)),
				"node_group_name":        forcesNew(computed(optional(schema.TypeString))),
				"node_group_name_prefix": forcesNew(computed(optional(schema.TypeString))),
				"instance_types":         forcesNew(computed(optional(schema.TypeList))),
				"capacity_type":          forcesNew(computed(optional(schema.TypeString))),
				"release_version":        computed(optional(schema.TypeString)),
				"force_update_version":   optional(schema.TypeBool),
				"scaling_config":         block(attributes{"desired_size": optional(schema.TypeInt)}),
				"arn":                    output(),
			},
			func(d *schema.ResourceData) error {
				c.mu.Lock()
				if text(d, "node_group_name") == "" {
					groups++
				}
				name := cmp.Or(text(d, "node_group_name"), fmt.Sprint(text(d, "node_group_name_prefix"), groups))
				c.mu.Unlock()
				d.SetId(text(d, "cluster_name") + ":" + name)
				err := setAll(d, map[string]any{"node_group_name": name, "arn": arn + "nodegroup/" + name})
				return errors.Join(err, c.create(eksPool(d)))
			},
			func(d *schema.ResourceData) error {
				switch {
				case !d.HasChange("release_version"):
					return c.resize(eksPool(d), kill)
				case d.Get("force_update_version").(bool):
					return c.upgrade(eksPool(d), evictThenKill, true)
				}
				return c.upgrade(eksPool(d), evictOrFail, true)
			},
			func(d *schema.ResourceData) error { return c.delete(text(d, "node_group_name"), evictThenKill) }),
	}
}
