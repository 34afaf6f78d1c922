package dev.flushpoint.diagnosis.hop;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.DiagnosisStatus;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.api.diagnosis.PodProbe.Destination;
import dev.flushpoint.api.diagnosis.Requests;
import dev.flushpoint.api.diagnosis.TraceReport;
import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.ProbeResults.Seen;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.probe.TraceReader;
import dev.flushpoint.diagnosis.request.Addresses;
import dev.flushpoint.diagnosis.request.Target;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** Checks the client's own requests. It runs last, and so names a failure that no hop before it explains. */
public final class RequestCheck extends Check {
    static final String USE_IP_MODE =
            "If the backends expect the balancer's PROXY line, or that it ends TLS, have its controller set status.loadBalancer.ingress[].ipMode to Proxy, or publish a host name. Or use the Service's own name and a port that needs neither.";

    private final FindingType hostResolvesElsewhere = error(
            "HostResolvesElsewhere",
            "The host's name leads to an address that is not the Service's, and requests fail there.");
    private final FindingType balancerFails =
            error("BalancerFails", "Requests work at the nodes, and fail through what stands in front of them.");
    private final FindingType controllerFails =
            error("ControllerFails", "The ingress controller fails the request, and no hop behind it is broken.");
    private final FindingType redirectLoop =
            error("RedirectLoop", "The answer redirects to the URL that was asked for, so no client gets the page.");
    private final FindingType requestFails = error("RequestFails", "Requests fail, and no hop shows why.");
    private final FindingType requestNotServed = error(
            "RequestNotServed", "The answer asks for credentials, or is a redirect, so the page itself was not seen.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().sendsGets() || !input.request().fromOutside().isEmpty();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        Request request = input.request();
        Tally sent = Tally.ofClient(input);
        DiagnosisStatus controller = request.controller();
        DepartedBackends departed = DepartedBackends.of(input);
        if (request.way().toController()) {
            reportInFront(input, sent, report);
        } else if (sent.isEmpty()) {
            report.missing(null, "no request could be sent the way that the client's goes");
        } else if (sent.works()) {
            reportAnswers(input, sent, report);
        } else if (sent.failed().every(Requests::redirectLoop)) {
            boolean byPods = Tally.toBackends(input).every(each -> each.status() / 100 == 3);
            report.add(
                    redirectLoop,
                    sent.text("request") + (byPods ? ", and the pods themselves redirect" : ""),
                    settings(input),
                    !request.target().tls()
                            ? "Check the rewrites and redirects of the route and of the application."
                            : byPods
                                    ? "TLS ends before the pods, and they redirect plain HTTP to https. Have them trust X-Forwarded-Proto or turn their redirect off, or have the controller speak TLS to them."
                                    : "If a balancer ends TLS, the controller takes the request for plain HTTP. Have it trust the balancer's X-Forwarded-Proto, or turn its redirect to https off.");
        } else if (departed.any() && someLostAtWorkingAddresses(sent)) {
            departed.report(report, requestFails, sent.text(request.noun()));
        } else if (controller == null
                ? !reportInFront(input, sent, report)
                : !EntryCheck.replay(input, controller, report, hop -> hop == Hop.Request)) {
            reportUnexplained(input, sent, report);
        }
    }

    private static boolean someLostAtWorkingAddresses(Tally sent) {
        return sent.failed()
                .every(lost -> lost.mayBeLost()
                        && sent.any(other -> other.worked() && other.address().equals(lost.address())));
    }

    static String bypass(Tally sent) {
        Requests first = sent.failed().all().getFirst();
        return "%s, and the node sent those for %s straight to %s, since the address's ipMode is not Proxy"
                .formatted(sent.text("request"), first.address(), first.backend());
    }

    private void reportAnswers(DiagnosisInput input, Tally sent, Report report) {
        Tally backends = Tally.toBackends(input);
        Predicate<Requests> redirects = each -> each.status() / 100 == 3 && each.status() != 304;
        boolean redirected = sent.any(redirects);
        report.checked("%s from %s%s"
                .formatted(
                        sent.text(input.request().noun()),
                        Text.some(sent.all().stream()
                                .map(each -> requireNonNullElse(each.from(), "the plugin's machine"))
                                .distinct()
                                .toList()),
                        redirected ? "; no redirect is followed" : ""));
        if (sent.has(403) && backends.every(Requests::worked) && input.request().throughController()) {
            report.add(
                    controllerFails,
                    sent.text("request") + ", and the pods answer " + backends.endings(),
                    settings(input),
                    "This may be intended: the controller, or a balancer before it, refuses this client. With a list of allowed addresses, check that the controller sees the client's own, as externalTrafficPolicy Cluster hides it.");
        } else if (sent.any(Requests::declined)) {
            report.add(
                    requestNotServed.unless(true),
                    sent.text("request"),
                    settings(input),
                    "A diagnosis sends only GET, and no credentials. Give a path that needs none.");
        } else if (redirected && input.request().throughController() && !backends.any(redirects)) {
            report.add(
                    requestNotServed.unless(true),
                    sent.text("request") + " from the controller",
                    settings(input),
                    input.request().target().tls()
                            ? "Diagnose the URL that it leads to."
                            : "Diagnose the URL that it leads to, which usually begins with https.");
        }
    }

    /** Returns whether the fault lies between the plugin's machine and the nodes, or in going past the balancer. */
    private boolean reportInFront(DiagnosisInput input, Tally sent, Report report) {
        Request request = input.request();
        if (request.way().toController()
                && sent.every(each -> each.to() == Destination.LoadBalancer
                        && each.backend() != null
                        && (each.status() == 400
                                || each.ending() == Requests.Ending.Closed
                                || each.ending() == Requests.Ending.TlsFailed))) {
            report.add(BackendsCheck.BYPASSED, bypass(sent), USE_IP_MODE);
            return true;
        }
        Tally atNodes = Tally.throughService(input);
        List<Seen> probes = ProbeResults.offNode(input);
        boolean opens = !probes.isEmpty() && probes.stream().noneMatch(Seen::failed);
        boolean worksAtNodes = sent.failed().every(each -> !each.ending().connected())
                ? opens
                : atNodes.works()
                        && (sent.every(Requests::failed) || sent.failed().every(each -> each.status() == 0));
        if (!request.failsFromOutside() || !worksAtNodes) {
            return false;
        }
        reportBalancer(input, sent, atNodes, report);
        return true;
    }

    private void reportBalancer(DiagnosisInput input, Tally sent, Tally atNodes, Report report) {
        Request request = input.request();
        List<String> evidence = new ArrayList<>(sent.failed().all().stream()
                .map(Requests::address)
                .distinct()
                .limit(2)
                .map(address -> "at %s, %s"
                        .formatted(
                                address,
                                sent.only(each -> each.address().equals(address))
                                        .text("request")))
                .toList());
        List<String> balancer = Addresses.ofBalancer(requireNonNull(input.found()));
        if (request.target().form() == Target.Form.Name
                && !balancer.isEmpty()
                && balancer.stream()
                        .allMatch(address -> Addresses.parse(address).isPresent())
                && sent.failed()
                        .every(each -> !Addresses.among(Addresses.withoutPort(each.address()), input.ownAddresses()))) {
            evidence.add("the Service's balancer is at " + Text.some(balancer));
            report.add(
                    hostResolvesElsewhere,
                    evidence,
                    "Correct the DNS record, of either family. If that address is a proxy in front of the balancer, check where it sends the requests.");
            return;
        }
        evidence.add(atNodes.works() ? "at the nodes, " + atNodes.text("request") : "the NodePorts answer other nodes");
        SortedMap<String, List<TraceReport.Arrivals>> arrivals = TraceReader.arrivals(input);
        if (!arrivals.isEmpty()) {
            List<String> silent = arrivals.keySet().stream()
                    .filter(node -> requireNonNull(arrivals.get(node)).isEmpty())
                    .toList();
            evidence.add(
                    silent.isEmpty()
                            ? "connections from outside arrive at every node, and are answered"
                            : "no connection from outside arrived at " + Text.some(silent));
        }
        String ports = Text.some(input.spec().getPorts().stream()
                .flatMap(port -> Stream.ofNullable(port.getNodePort()))
                .map(String::valueOf)
                .toList());

        report.add(
                balancerFails.unless(mayHaveNoWay(sent)),
                evidence,
                sent.has(400)
                        ? "Check that the balancer sends no PROXY line and no TLS that the server does not expect."
                        : "Check that the balancer sends to NodePort %s of the present nodes, that its health checks pass, and that no security group or firewall stands before it or between it and the nodes."
                                .formatted(ports));
    }

    private void reportUnexplained(DiagnosisInput input, Tally sent, Report report) {
        Tally backends = Tally.toBackends(input);
        String seen = sent.text(input.request().noun())
                + (backends.works() ? ", and the pods answer " + backends.endings() : "");
        boolean unread = sent.failed().every(each -> each.status() == 0 || each.status() == 400);
        // A node adds nothing to a request, as a balancer can, and a policy or a mesh may keep it out.
        boolean fromNodes = sent.every(each -> each.to() == Destination.NodePort)
                && input.request().fromOutside().isEmpty()
                && input.request().origin() != Request.Origin.Pod;
        boolean guarded = input.mayBeGuarded(null) || BackendsCheck.meshed(input);
        boolean standIn = mayHaveNoWay(sent)
                || (unread && (input.request().origin() == Request.Origin.Cluster ? guarded : fromNodes));
        if (input.request().controller() == null
                || sent.failed().every(each -> !each.ending().connected())) {
            report.add(
                    requestFails.unless(standIn),
                    seen,
                    "Run the diagnosis again, to see whether the failure stays. Check what else is on the client's way, such as a proxy or a balancer.");
            return;
        }
        boolean annotated = settings(input).findAny().isPresent();
        String remedy = sent.has(404)
                ? annotated
                        ? "Check those annotations first: a controller drops a route if one names an object that is missing, and one can change the path."
                        : "The controller has not loaded the rule. Check the route's class and filters, and the namespaces that the controller watches."
                : unread
                        ? "Check that the controller and its balancer agree on TLS and on the PROXY line at this port."
                        : "Check the route's annotations and filters, such as the backends' protocol and the timeouts, and that the controller still follows the API.";
        report.add(controllerFails.unless(standIn), seen, settings(input), remedy + " Its log has the reason.");
    }

    /** The plugin's machine may simply be outside the private network that the clients are in. */
    private static boolean mayHaveNoWay(Tally sent) {
        return sent.every(each -> each.from() == null
                && each.ending() == Requests.Ending.ConnectTimedOut
                && Addresses.ipOf(each.address()).isSiteLocalAddress());
    }

    private static Stream<String> settings(DiagnosisInput input) {
        return Optional.ofNullable(input.request().way().routing()).stream()
                .flatMap(routing -> routing.annotations().stream())
                .map("the Ingress has "::concat);
    }
}
