package dev.flushpoint.apiclient;

import static java.util.Objects.requireNonNullElse;

import io.fabric8.kubernetes.api.model.discovery.v1.Endpoint;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointPort;
import io.fabric8.kubernetes.api.model.discovery.v1.EndpointSlice;
import java.io.IOException;
import java.lang.System.Logger.Level;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The addresses of the API server: first each server's own address, and last the configured address. */
final class ApiAddresses {
    private static final System.Logger LOG = System.getLogger(ApiAddresses.class.getName());

    private final String configured;
    private final Path addressFile;
    private List<String> direct;
    private boolean anyFailed;
    private final List<Cursor> cursors = new ArrayList<>();

    /**
     * @param configured the address that the pod was given, usually the ClusterIP; used when no other is known or works
     * @param addressFile a file that keeps the addresses for a restart, when the ClusterIP may be gone
     */
    ApiAddresses(String configured, Path addressFile) {
        this.configured = configured;
        this.addressFile = addressFile;
        this.direct = load(addressFile);
    }

    private static List<String> load(Path addressFile) {
        try {
            return Files.readAllLines(addressFile).stream()
                    .filter(line -> line.matches("[0-9a-f.:\\[\\]]+:[0-9]{1,5}"))
                    .toList();
        } catch (IOException absent) {
            return List.of();
        }
    }

    synchronized Cursor cursor() {
        cursors.add(new Cursor());
        return cursors.getLast();
    }

    /** Points at the address that requests, or watches, currently use. */
    final class Cursor {
        private int index;

        String current() {
            synchronized (ApiAddresses.this) {
                return index < direct.size() ? direct.get(index) : configured;
            }
        }

        /** Returns false if another request that failed at the same address has already moved the cursor. */
        boolean moveOnFrom(String failed) {
            synchronized (ApiAddresses.this) {
                boolean moves = failed.equals(current());
                index = moves ? (index + 1) % (direct.size() + 1) : index;
                anyFailed = true;
                return moves;
            }
        }
    }

    synchronized boolean failedSinceLearning() {
        return anyFailed;
    }

    /** Replaces the direct addresses with the endpoints of the kubernetes Service. */
    synchronized void learn(List<EndpointSlice> slices) {
        List<String> found =
                slices.stream().flatMap(ApiAddresses::addresses).collect(Collectors.toCollection(ArrayList::new));
        if (found.isEmpty()) {
            return;
        }
        anyFailed = false;
        List<String> inUse = cursors.stream().map(Cursor::current).toList();
        if (!Set.copyOf(found).equals(Set.copyOf(direct))) {
            // Shuffled, so that thousands of agents do not all pick the first server.
            Collections.shuffle(found);
            direct = List.copyOf(found);
            save();
        }
        // Moves each cursor off the configured address, which a flush would cut off, and off servers that are gone.
        for (int i = 0; i < cursors.size(); i++) {
            cursors.get(i).index = Math.max(0, direct.indexOf(inUse.get(i)));
        }
    }

    private static Stream<String> addresses(EndpointSlice slice) {
        return requireNonNullElse(slice.getPorts(), List.<EndpointPort>of()).stream()
                .filter(port -> "https".equals(port.getName()))
                .flatMap(port -> requireNonNullElse(slice.getEndpoints(), List.<Endpoint>of()).stream()
                        .map(endpoint -> endpoint.getAddresses().getFirst())
                        .map(ip -> (ip.contains(":") ? "[" + ip + "]" : ip) + ":" + port.getPort()));
    }

    private void save() {
        try {
            Path draft = addressFile.resolveSibling(addressFile.getFileName() + ".new");
            Files.write(draft, direct);
            Files.move(draft, addressFile, StandardCopyOption.ATOMIC_MOVE);
        } catch (IOException e) {
            LOG.log(Level.WARNING, "Could not keep the API server addresses for a restart: {0}", e.toString());
        }
    }
}
