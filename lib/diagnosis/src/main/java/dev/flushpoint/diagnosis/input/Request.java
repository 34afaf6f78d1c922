package dev.flushpoint.diagnosis.input;

import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.OutsideView;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.Target;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import org.jspecify.annotations.Nullable;

/**
 * What is asked for, and by whom.
 *
 * @param outside what the plugin saw from its own machine
 * @param nodes by name, the addresses of the nodes whose NodePorts may be tried
 * @param controller the result for the ingress controller's own Service
 * @param watched how long the diagnosis goes on counting; zero for one round
 */
public record Request(
        Way way,
        Origin origin,
        @Nullable OutsideView outside,
        SortedMap<String, List<String>> nodes,
        @Nullable DiagnosisStatus controller,
        Duration watched) {
    /** Where the connections to this Service start. */
    public enum Origin {
        /** No client is named, so the nodes and a sample of pods stand for one. */
        Cluster,
        Pod,
        Controller,
        Outside
    }

    public Target target() {
        return way.target();
    }

    public boolean sendsGets() {
        return target().path() != null;
    }

    /** What a message calls one of the client's attempts. */
    public String noun() {
        return sendsGets() ? "request" : "connection";
    }

    /** Whether the client is a pod or a node that connects to the Service itself. */
    public boolean inside() {
        return origin == Origin.Cluster || origin == Origin.Pod;
    }

    public boolean throughController() {
        return origin == Origin.Controller;
    }

    public boolean looksUpAName() {
        return inside()
                && target().form() != Target.Form.Address
                && (origin == Origin.Pod || way.to() != Destination.LoadBalancer);
    }

    /** Whether kube-proxy's rules are on the way. */
    public boolean translated() {
        return way.to() != Destination.Backend;
    }

    /** The requests of the plugin's machine, less those to addresses that it has no route to. */
    public List<Requests> fromOutside() {
        return outside == null
                ? List.of()
                : outside.requests().stream()
                        .filter(sent -> sent.ending() != Requests.Ending.Unreachable)
                        .toList();
    }

    public boolean worksFromOutside() {
        return !fromOutside().isEmpty() && !failsFromOutside();
    }

    public boolean failsFromOutside() {
        return fromOutside().stream().anyMatch(Requests::failed);
    }

    /** Whether the client is outside the cluster, and none of its requests was seen. */
    public boolean nodesStandIn() {
        return origin == Origin.Outside && fromOutside().isEmpty();
    }

    /** The node that has this address, which has a port. */
    public Optional<String> nodeAt(String address) {
        return nodes.entrySet().stream()
                .filter(node -> Addresses.among(Addresses.withoutPort(address), node.getValue()))
                .map(Map.Entry::getKey)
                .findFirst();
    }

    /** Whether each backend gets the request too. An ingress controller's own pods do not. */
    public boolean asksBackends() {
        return sendsGets() && !way.toController() && way.to() != Destination.HealthCheck;
    }
}
