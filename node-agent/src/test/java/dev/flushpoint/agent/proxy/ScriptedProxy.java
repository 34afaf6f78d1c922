package dev.flushpoint.agent.proxy;

import dev.flushpoint.agent.Captured;
import dev.flushpoint.agent.FakeClock;
import dev.flushpoint.api.ProxyInfo;
import dev.flushpoint.dataplane.linux.HostProcess;
import dev.flushpoint.dataplane.linux.NetworkNamespace;
import dev.flushpoint.dataplane.linux.SystemException;
import dev.flushpoint.dataplane.linux.Tools;
import dev.flushpoint.dataplane.rules.DesiredRoutes;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.dataplane.rules.KernelRoutes;
import dev.flushpoint.dataplane.rules.Route;
import dev.flushpoint.results.healing.ProxyVersion;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** A KubeProxy whose metrics the test sets. Its rules are whatever the given tools read and write. */
public final class ScriptedProxy implements ProxyFinder {
    public final FakeClock clock = new FakeClock();
    public long syncs = 1;
    public long partialSyncs;
    public Runnable onScrape = () -> {};
    public long failures;
    public boolean frozen;
    public boolean toolsFail;
    public double lastQueued = 1;
    public double lastSynced = 1;
    private final KubeProxy proxy;

    public ScriptedProxy(Tools tools, ProxyInfo.Mode mode, Path folder) {
        proxy = new KubeProxy(
                HostProcess.of((int) ProcessHandle.current().pid()).orElseThrow(),
                new Tools() {
                    @Override
                    public String run(List<String> command, String input) {
                        requireWorkingTools();
                        return tools.run(command, input);
                    }

                    @Override
                    public Tools in(NetworkNamespace network) {
                        return (command, input) -> {
                            requireWorkingTools();
                            return tools.in(network).run(command, input);
                        };
                    }
                },
                mode,
                ProxyConfig.UNKNOWN,
                _ -> stats(),
                Captured.SETTINGS::addresses,
                Optional.of(Duration.ofSeconds(5)),
                new KernelLock(folder, clock),
                clock);
    }

    private void requireWorkingTools() {
        if (toolsFail) {
            throw new SystemException("nft was ended by signal 9");
        }
    }

    private SyncStats stats() {
        if (frozen) {
            throw new SystemException("no answer");
        }
        onScrape.run();
        return new SyncStats(
                ProxyVersion.parse("1.34.3"),
                Optional.of(true),
                syncs + partialSyncs,
                syncs,
                failures,
                Duration.ZERO,
                Duration.ZERO,
                Map.of("IPv4", lastQueued),
                Map.of("IPv4", lastSynced));
    }

    @Override
    public KubeProxy find() {
        return proxy;
    }

    /** Routes that call for exactly these rules. */
    public static DesiredRoutes matching(KernelRoutes kernel) {
        return new DesiredRoutes(
                kernel.routes().entrySet().stream()
                        .collect(Collectors.toMap(
                                Map.Entry::getKey,
                                route -> new Route(
                                        "shop/" + route.getKey().port(), route.getValue(), route.getValue(), false))),
                Set.of(),
                List.of(),
                0);
    }
}
