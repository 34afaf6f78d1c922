package dev.flushpoint.agent.app;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.flushpoint.agent.inspect.PipedInspections;
import dev.flushpoint.agent.proxy.HostProxyFinder;
import dev.flushpoint.agent.watch.bundle.NodeEvidence;
import dev.flushpoint.agent.watch.drift.IncidentFiles;
import dev.flushpoint.api.Serialization;
import dev.flushpoint.dataplane.linux.MonotonicClock;
import dev.flushpoint.dataplane.rules.KernelLock;
import dev.flushpoint.diagnosis.run.ToolInput;
import io.fabric8.kubernetes.client.utils.KubernetesSerialization;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.zip.ZipOutputStream;

/**
 * Serves the plugin over standard input and output, with no access to the API server. {@code inspect NODE} answers
 * inspections as a temporary agent, and {@code bundle NODE} writes the node's evidence as a zip archive.
 */
public final class NodeTool {
    private static final Path STATE_DIR = Path.of("/proc/1/root/run/flushpoint");
    private static final Duration LONGEST_BUNDLE = Duration.ofMinutes(5);
    private static final MonotonicClock CLOCK = MonotonicClock.SYSTEM;

    private NodeTool() {}

    public static void main(String[] arguments) throws IOException {
        String node = arguments[1];
        KubernetesSerialization json = Serialization.lenient();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        int port = Integer.parseInt(System.getenv().getOrDefault("FLUSHPOINT_PROXY_METRICS_PORT", "10249"));
        HostProxyFinder proxies = new HostProxyFinder(port, Optional.empty(), new KernelLock(STATE_DIR, CLOCK), CLOCK);
        if (arguments[0].equals("bundle")) {
            // The plugin cannot stop this process, which may share the agent's memory limit.
            CompletableFuture.delayedExecutor(LONGEST_BUNDLE.toSeconds(), TimeUnit.SECONDS)
                    .execute(() -> Runtime.getRuntime().halt(1));
            ToolInput api = json.unmarshal(requireNonNull(input.readLine()), ToolInput.class);
            ZipOutputStream archive = new ZipOutputStream(System.out);
            new NodeEvidence(proxies, PipedInspections.routes(node, api, _ -> true), new IncidentFiles(STATE_DIR), json)
                    .write(archive);
            archive.finish();
            archive.flush();
        } else {
            PipedInspections inspections =
                    new PipedInspections(node, proxies, answer -> System.out.println(json.asJson(answer)), CLOCK);
            AtomicLong heardAt = new AtomicLong(CLOCK.now());
            Thread reader = Thread.ofPlatform()
                    .name("input")
                    .daemon()
                    .start(() -> input.lines().forEach(line -> {
                        heardAt.set(CLOCK.now());
                        inspections.accept(json.unmarshal(line, ToolInput.class));
                    }));
            while (reader.isAlive() && !CLOCK.elapsed(ToolInput.LONGEST_SILENCE, heardAt.get())) {
                CLOCK.sleep(Duration.ofMillis(100));
            }
        }
        // The kernel removes any trace table together with this process.
        System.exit(0);
    }
}
