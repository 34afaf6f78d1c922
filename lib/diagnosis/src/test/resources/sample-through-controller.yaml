# An Ingress in front of the Service, with its controller's pod on node "three".
request: {target: "http://shop.example.com/cart"}
ingresses:
- metadata: {name: shop, namespace: shop, annotations: {}}
  spec:
    ingressClassName: nginx
    rules: [{host: shop.example.com, http: {paths: [{path: /cart, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
routes: []
client:
  metadata: {name: secret-pod, namespace: ingress}
  spec: {nodeName: three}
  status: {podIPs: [{ip: 10.0.3.1}]}
policies: []
outside:
  addresses: [203.0.113.7]
  requests: [{address: "203.0.113.7:80", count: 24, ending: Answered, status: 200}]
controller: {conditions: [{type: Ready, status: "True"}], findings: [], checked: [{hop: Entry, extent: 3 nodes}]}
answers:
  one:
    phase: Completed
    requests:
    - {from: one, to: Backend, address: "10.0.0.1:8080", ending: Answered, status: 200, count: 3}
    - {from: one, to: Backend, address: "10.0.0.2:8080", ending: Answered, status: 200, count: 3}
  three:
    phase: Completed
    view:
      pod: ingress/secret-pod
      probes:
      - {to: Backend, protocol: TCP, address: "10.0.0.1:8080", result: Answered, bothWays: true}
      - {to: Backend, protocol: TCP, address: "10.0.0.2:8080", result: Answered, bothWays: true}
