package dev.flushpoint.cli.view;

import static java.util.stream.Collectors.joining;

import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.cli.base.ClusterVersions;
import dev.flushpoint.results.Wording;
import io.fabric8.kubernetes.api.model.NodeSystemInfo;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Stream;

/** A report's line of versions. It tells those of the run from today's, since an upgrade may lie between them. */
final class VersionsFact {
    private VersionsFact() {}

    /** @param measured the kube-proxies that a run recorded */
    static Fact of(ClusterVersions now, List<ProxyInfo> measured) {
        String then = distinct(measured.stream()
                .map(proxy -> Wording.proxy(proxy)
                        + (proxy.syncPeriod() == null ? "" : " (sync period " + proxy.syncPeriod() + ")")));
        StringJoiner today = new StringJoiner(", ", "When this report was written: ", ".");
        today.add(
                now.kubernetes() == null
                        ? "the API server's version could not be read"
                        : "Kubernetes " + now.kubernetes());
        List<String> nodes = Stream.of(
                        ofNodes("kubelet ", now, NodeSystemInfo::getKubeletVersion),
                        ofNodes("Linux ", now, NodeSystemInfo::getKernelVersion),
                        ofNodes("", now, NodeSystemInfo::getOsImage),
                        ofNodes("", now, NodeSystemInfo::getContainerRuntimeVersion))
                .filter(text -> !text.isEmpty())
                .toList();
        today.add(nodes.isEmpty() ? "and no Node's versions were read" : String.join(", ", nodes));
        return new Fact("Versions", (then.isEmpty() ? "" : "In the run: kube-proxy " + then + ". ") + today);
    }

    private static String ofNodes(String prefix, ClusterVersions now, Function<NodeSystemInfo, String> field) {
        String values = distinct(now.nodes().stream().map(field));
        return values.isEmpty() ? "" : prefix + values;
    }

    private static String distinct(Stream<String> values) {
        return values.filter(value -> value != null && !value.isEmpty())
                .distinct()
                .sorted()
                .collect(joining(" and "));
    }
}
