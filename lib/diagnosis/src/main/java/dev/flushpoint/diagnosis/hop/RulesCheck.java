package dev.flushpoint.diagnosis.hop;

import dev.flushpoint.diagnosis.check.Check;
import dev.flushpoint.diagnosis.check.FindingType;
import dev.flushpoint.diagnosis.input.DiagnosisInput;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Checks that each node's rules for the Service match the API. */
public final class RulesCheck extends Check {
    private final FindingType rulesDiffer =
            error("RulesDiffer", "A node's rules for the Service are missing, or lead to the wrong backends.");

    @Override
    public boolean applies(DiagnosisInput input) {
        return input.request().translated();
    }

    @Override
    public void run(DiagnosisInput input, Report report) {
        List<Map.Entry<String, String>> evidence = new ArrayList<>();
        input.proxies().forEach((node, proxy) -> {
            if (proxy.info() == null) {
                report.skip(node, "there are no rules of kube-proxy's to read");
            } else if (proxy.unknownRule()) {
                report.missing(
                        node,
                        "one of the Service's rules has a form that this version of Flushpoint does not understand");
            }
            proxy.differences().forEach(text -> evidence.add(Map.entry(node, "on " + node + " " + text)));
        });
        input.dataplanes().keySet().stream()
                .filter(node -> !input.answers().containsKey(node) && input.drifts(node))
                .filter(node -> !input.clients().asked() || input.clients().isOn(node))
                .sorted()
                .map(node -> Map.entry(node, node + " did not answer, and last reported that they differ"))
                .forEach(evidence::add);
        input.withKubeProxy().ifPresent(nodes -> report.checked("compared with the API on " + nodes));
        report.addOnNodes(
                rulesDiffer,
                evidence,
                "Ask an administrator to run `kubectl flushpoint repair` for that node, or to restart kube-proxy there: left alone, it may not repair this for hours. The node's NodeDataplane names what removed the rules.");
    }
}
