package lab

import (
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// User is an identity with a token and a kubeconfig file of its own.
type User struct {
	// Name is as RBAC subjects of kind User and the audit log have it.
	Name       string
	Token      string
	Kubeconfig string
}

// String keeps the token out of test logs.
func (u User) String() string { return u.Name }

// DrainguardIdentity is the administrator that drainguard runs as by default.
func (c *Cluster) DrainguardIdentity() User { return c.plane.user(DrainguardUser) }

// KubectlIdentity is the administrator that kubectl runs as by default.
func (c *Cluster) KubectlIdentity() User { return c.plane.user(KubectlUser) }

func (p *plane) user(name string) User {
	return User{Name: name, Token: p.tokens[name], Kubeconfig: p.kubeconfig(name)}
}

// Rule is an RBAC rule from comma-separated lists, such as Rule("get,list", "apps", "*").
func Rule(verbs, groups, resources string) rbacv1.PolicyRule {
	return rbacv1.PolicyRule{
		Verbs: strings.Split(verbs, ","), APIGroups: strings.Split(groups, ","), Resources: strings.Split(resources, ","),
	}
}

// User makes a user, in fact a service account, with only these rights.
func (c *Cluster) User(name string, rules ...rbacv1.PolicyRule) User {
	c.t.Helper()
	c.Add(&corev1.ServiceAccount{ObjectMeta: objectMeta("lab-users/" + name)})
	user := c.ServiceAccount("lab-users", name)
	if len(rules) > 0 {
		c.Add(&rbacv1.ClusterRole{ObjectMeta: objectMeta("lab-" + name), Rules: rules})
		c.Bind(user, "lab-"+name)
	}
	return user
}

// ServiceAccount issues a token for one that exists.
func (c *Cluster) ServiceAccount(namespace, name string) User {
	c.t.Helper()
	issued, err := c.Client.CoreV1().ServiceAccounts(namespace).
		CreateToken(c.Ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	c.Must(err)
	user := User{
		Name: "system:serviceaccount:" + namespace + ":" + name, Token: issued.Status.Token, Kubeconfig: c.plane.kubeconfig("user-" + name),
	}
	c.Must(c.plane.writeKubeconfig(user.Kubeconfig, user.Token))
	return user
}

// Bind gives a user an existing ClusterRole, and waits until that takes effect.
func (c *Cluster) Bind(user User, clusterRole string) {
	c.t.Helper()
	c.Add(&rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "lab-"},
		RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: clusterRole},
		Subjects:   []rbacv1.Subject{{APIGroup: rbacv1.GroupName, Kind: rbacv1.UserKind, Name: user.Name}},
	})
	c.Until(clusterRole+" to take effect", func() bool {
		role, err := c.Client.RbacV1().ClusterRoles().Get(c.Ctx, clusterRole, metav1.GetOptions{})
		c.Must(err)
		for _, rule := range role.Rules {
			if len(rule.Resources) > 0 {
				return c.allowed(user, rule)
			}
		}
		return false
	})
}

func (c *Cluster) allowed(user User, rule rbacv1.PolicyRule) bool {
	c.t.Helper()
	asked := &authorizationv1.ResourceAttributes{Verb: rule.Verbs[0], Group: rule.APIGroups[0]}
	asked.Resource, asked.Subresource, _ = strings.Cut(rule.Resources[0], "/")
	if len(rule.ResourceNames) > 0 {
		asked.Name = rule.ResourceNames[0]
	}
	review, err := c.Client.AuthorizationV1().SubjectAccessReviews().Create(c.Ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user.Name, ResourceAttributes: asked},
	}, metav1.CreateOptions{})
	c.Must(err)
	return review.Status.Allowed
}
