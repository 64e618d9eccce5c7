# The same two rules as the benchmark's GuardrailPolicy, answering a whole AdmissionReview.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

response := {"uid": input.request.uid, "allowed": true} if {
	count(deny) == 0
} else := {
	"uid": input.request.uid,
	"allowed": false,
	"status": {"code": 403, "message": concat("\n", deny)},
}

deny contains message if {
	some list in ["containers", "initContainers"]
	some container in input.request.object.spec[list]
	some resource in ["cpu", "memory"]
	not requested(container, resource)
	message := sprintf("[sized-pods] container %s has no %s request", [container.name, resource])
}

deny contains "[spot-for-batch] tolerates capacity-type=spot:NoSchedule" if {
	not startswith(input.request.namespace, "batch-")
	some toleration in input.request.object.spec.tolerations
	object.get(toleration, "effect", "") in {"", "NoSchedule"}
	tolerates_spot(toleration)
}

# The API server has put quantities in canonical form, so zero has one spelling.
requested(container, resource) if container.resources.requests[resource] != "0"

requested(_, resource) if input.request.object.spec.resources.requests[resource] != "0"

tolerates_spot(toleration) if {
	toleration.operator == "Exists"
	object.get(toleration, "key", "") in {"", "capacity-type"}
}

tolerates_spot(toleration) if {
	toleration.key == "capacity-type"
	toleration.value == "spot"
}
