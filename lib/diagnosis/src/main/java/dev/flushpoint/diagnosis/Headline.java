package dev.flushpoint.diagnosis;

import dev.flushpoint.api.Text;
import dev.flushpoint.api.diagnosis.Hop;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import dev.flushpoint.diagnosis.input.Request;
import dev.flushpoint.diagnosis.probe.Loss;
import dev.flushpoint.diagnosis.probe.ProbeResults;
import dev.flushpoint.diagnosis.probe.Tally;
import dev.flushpoint.diagnosis.request.Target;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;

/** The first sentences of a result. They begin with what became of the client's requests, if any were sent. */
record Headline(DiagnosisInput input) {
    String broken(Hop hop) {
        return "%s%s is broken at the hop %s.".formatted(requests(false), subject(), hop);
    }

    String unknown(String why) {
        return "%sIt is not known whether %s works: %s.".formatted(requests(true), subject(), why);
    }

    String nothingBroken(boolean apiOnly, int findings, int skipped) {
        String text = "%sNo broken hop was found for %s%s.%s Other findings: %d. Not checked: %d."
                .formatted(
                        requests(true),
                        target() + client().map(" from "::concat).orElse(""),
                        apiOnly ? " in the API; no node was asked" : "",
                        Loss.ofConnections(input).bound().map(" "::concat).orElse(""),
                        findings,
                        skipped);
        Set<String> withoutPod = new TreeSet<>(input.proxies().keySet());
        ProbeResults.clientViews(input).forEach(client -> withoutPod.remove(client.node()));
        if (!withoutPod.isEmpty() && input.request().inside()) {
            text += " No pod's view was tried on %s: name a pod with --from or spec.from."
                    .formatted(String.join(", ", withoutPod));
        }
        return apiOnly || input.request().sendsGets()
                ? text
                : text + " No request was sent: give a URL, or add --http-path.";
    }

    /** @param evenIfWorking false when a hop is broken: requests that worked then did not meet the fault */
    private String requests(boolean evenIfWorking) {
        Tally sent = Tally.ofClient(input);
        String requests = sent.isEmpty()
                        || (sent.works() && !(evenIfWorking && input.request().sendsGets()))
                ? ""
                : sent.text(input.request().noun()) + ". ";
        return requests
                + Loss.ofConnections(input)
                        .rate()
                        .or(() -> Loss.ofDnsQueries(input).rate())
                        .map(rate -> rate + " ")
                        .orElse("");
    }

    private String subject() {
        return target() + client().map(", from %s,"::formatted).orElse("");
    }

    private String target() {
        Target target = input.request().target();
        if (target.form() == Target.Form.Service && input.request().way().service() != null) {
            return input.qualifiedName();
        }
        return Text.printable(target.text())
                + (input.request().way().service() == null ? "" : " (%s)".formatted(input.qualifiedName()));
    }

    private Optional<String> client() {
        return Optional.ofNullable(input.clients().name())
                .filter(_ -> input.request().origin() == Request.Origin.Pod);
    }
}
