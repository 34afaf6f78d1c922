package dev.flushpoint.diagnosis.input;

import static java.util.Objects.requireNonNull;

import dev.flushpoint.diagnosis.route.Routing;
import java.util.stream.Stream;

/** How the backends get their requests. An ingress controller decides that by the Service, and a client by its URL. */
public record BackendProtocol(DiagnosisInput input) {
    public boolean tls() {
        return input.request().throughController()
                ? declares("https|https-.*|kubernetes.io/wss")
                        || input.spec().getPorts().stream().anyMatch(port -> port.getPort() == 443)
                : input.request().target().tls();
    }

    public boolean http1() {
        return !declares("grpcs?|grpc-.*|(kubernetes.io/)?h2c|http2|fcgi");
    }

    private boolean declares(String protocols) {
        Routing routing = input.request().way().routing();
        return input.spec().getPorts().stream()
                        .flatMap(port -> Stream.of(port.getAppProtocol(), port.getName()))
                        .anyMatch(name -> String.valueOf(name).matches(protocols))
                || (routing != null
                        && routing.annotated(
                                requireNonNull(input.found()), "backend-protocol|serversscheme", protocols));
    }
}
