package dev.flushpoint.agent.watch.bundle;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import dev.flushpoint.agent.Refusal;
import dev.flushpoint.agent.proxy.HostProxyFinder;
import dev.flushpoint.agent.proxy.KubeProxy;
import dev.flushpoint.agent.proxy.UnknownRules;
import dev.flushpoint.agent.trace.RuleTools;
import dev.flushpoint.agent.watch.conntrack.CensusCollector;
import dev.flushpoint.agent.watch.drift.IncidentFiles;
import dev.flushpoint.api.Text;
import dev.flushpoint.dataplane.linux.CgroupOwner;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.IpFamily;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.network.NetworkStack;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.Difference;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.RuleChange;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.function.Supplier;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** Writes the node's part of a bundle. What cannot be read is listed in {@code missing.txt}, and the rest goes on. */
public record NodeEvidence(
        HostProxyFinder proxies, DesiredRoutes api, IncidentFiles incidents, KubernetesSerialization text) {
    private static final int LOG_BYTES = 2 << 20;

    public void write(ZipOutputStream archive) throws IOException {
        Supplier<KubeProxy> proxy = Suppliers.memoize(proxies::find);
        Supplier<List<HostProcess>> processes = Suppliers.memoize(() -> proxyProcesses(proxy));
        List<String> missing = new ArrayList<>();
        try (NetworkNamespace own = NetworkNamespace.own();
                NetworkStack stack = new NetworkStack(own)) {
            Tools tools = new RuleTools(processes, own);
            Map<String, Callable<String>> files = new LinkedHashMap<>();
            files.put("difference.txt", () -> difference(proxy.get()));
            for (String tool : List.of("iptables-nft", "ip6tables-nft", "iptables-legacy", "ip6tables-legacy")) {
                files.put("rules/" + tool + ".txt", () -> tools.run(tool + "-save", "--counters"));
            }
            files.put("rules/nftables.txt", () -> tools.run("nft", "--handle", "list ruleset"));
            families()
                    .forEach(family -> files.put(
                            "rules/kube-proxy-" + family + ".txt",
                            () -> proxy.get().dataplane(family).dump()));
            NetworkText network = new NetworkText(stack);
            files.put("network/interfaces.txt", network::links);
            files.put("network/routes.txt", network::routes);
            files.put("network/neighbours.txt", network::neighbours);
            files.put("network/counters.txt", network::counters);
            files.put("network/sysctls.txt", NetworkText::sysctls);
            files.put("conntrack-census.yaml", () -> text.asYaml(CensusCollector.take(api.routes(), null)));
            files.put("kube-proxy/config.json", () -> proxies.document("/configz"));
            files.put("kube-proxy/metrics.txt", () -> proxies.document("/metrics"));
            files.put("kube-proxy/log.txt", () -> log(processes.get()));
            incidents.all().forEach(file -> files.put("incidents/" + file.getFileName(), () -> Files.readString(file)));
            files.put("missing.txt", () -> String.join("", missing));
            for (Map.Entry<String, Callable<String>> file : files.entrySet()) {
                try {
                    byte[] content = file.getValue().call().getBytes(UTF_8);
                    archive.putNextEntry(new ZipEntry(file.getKey()));
                    archive.write(content);
                } catch (Exception e) {
                    missing.add("%s: %s\n".formatted(file.getKey(), Text.printable(String.valueOf(e.getMessage()))));
                }
            }
        }
    }

    /** A frozen kube-proxy cannot answer, and its tools and its log are still of use. */
    private static List<HostProcess> proxyProcesses(Supplier<KubeProxy> proxy) {
        try {
            return List.of(proxy.get().process());
        } catch (Refusal none) {
            return HostProcess.all().stream()
                    .filter(process -> process.name().equals("kube-proxy") && process.administersHostNetwork())
                    .toList();
        }
    }

    private Stream<IpFamily> families() {
        return Stream.of(IpFamily.values()).filter(api::uses);
    }

    private String difference(KubeProxy proxy) {
        Set<IpFamily> families = proxy.stats().serving(api);
        if (families.isEmpty()) {
            throw new SystemException("no Service was read, or kube-proxy has yet to sync");
        }
        List<KernelRoutes> tables = families.stream().map(proxy::routes).toList();
        List<Difference> found = tables.stream()
                .flatMap(table -> api.differences(table).stream())
                .toList();
        List<String> lines = Stream.concat(
                        Difference.texts(found), proxy.modes().leftovers(proxy.mode(), families).stream())
                .toList();
        return "%s: %s from the API, which was read a moment earlier. An update in flight counts too.%s\n%s"
                .formatted(
                        proxy.info().describe(),
                        RuleChange.count(lines.size(), "difference"),
                        UnknownRules.in(tables, api).describe(),
                        NetworkText.lines(lines.stream()));
    }

    /** The end of the file that kubelet keeps for kube-proxy's container, or that kube-proxy writes itself. */
    private static String log(List<HostProcess> processes) throws IOException {
        HostProcess process =
                processes.stream().findFirst().orElseThrow(() -> new SystemException("no kube-proxy was found"));
        Path file = CgroupOwner.log(process.cgroups()).orElse(process.file("fd/2"));
        if (!Files.isRegularFile(file)) {
            throw new SystemException("kube-proxy logs to no file: run 'journalctl -u %s' on the node"
                    .formatted(CgroupOwner.unit(process.cgroups()).orElse("UNIT")));
        }
        try (InputStream log = Files.newInputStream(file)) {
            log.skipNBytes(Math.max(0, Files.size(file) - LOG_BYTES));
            return new String(log.readNBytes(LOG_BYTES), UTF_8);
        }
    }
}
