# Walks the path to a Service, and names the first broken hop. Changes nothing. Put your own namespace and Service here.
apiVersion: flushpoint.dev/v1alpha1
kind: ServiceDiagnosis
metadata:
  name: diagnosis
  namespace: flushpoint
spec:
  service: flushpoint-echo
  # To send GET requests too, or to start from a URL, a name or an address in place of the Service:
  # httpPath: /checkout
  # target: https://shop.example.com/checkout
  # To probe from the pod that has the trouble, and trace what fails:
  # from: {pod: client-7d9f, namespace: shop}
