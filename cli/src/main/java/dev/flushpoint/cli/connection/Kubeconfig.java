package dev.flushpoint.cli.connection;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.flushpoint.cli.base.CliException;
import dev.flushpoint.cli.base.Documents;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** The kubeconfig files, merged. The first file that names a cluster, a user or a context gives all of it. */
final class Kubeconfig {
    private static final Path SERVICE_ACCOUNT = Path.of("/var/run/secrets/kubernetes.io/serviceaccount");

    private final Map<String, Fields> clusters = new HashMap<>();
    private final Map<String, Fields> users = new HashMap<>();
    private final Map<String, Fields> contexts = new HashMap<>();
    private String current = "";

    /** All that a connection is made from, so nothing of another context can reach it. */
    record Context(Fields cluster, Fields user, String namespace) {}

    private Kubeconfig() {}

    /** @param flag the value of --kubeconfig, or the empty path */
    static Kubeconfig load(Path flag) throws IOException {
        Kubeconfig merged = new Kubeconfig();
        for (Path file : flag.toString().isEmpty() ? defaultFiles() : List.of(flag)) {
            merged.add(file);
        }
        return merged;
    }

    /** A file that is there and cannot be read is an error, since a later file would then give another identity. */
    private static List<Path> defaultFiles() {
        String list = variable("KUBECONFIG");
        Stream<Path> files = list.isEmpty()
                ? Stream.of(Path.of(variable("HOME"), ".kube", "config"))
                : Stream.of(list.split(File.pathSeparator))
                        .filter(name -> !name.isEmpty())
                        .map(Path::of);
        return files.filter(file -> !Files.notExists(file)).toList();
    }

    /** The first of these environment variables that is not empty, or the empty string. */
    static String variable(String... names) {
        return Stream.of(names)
                .map(name -> System.getenv().getOrDefault(name, ""))
                .filter(value -> !value.isEmpty())
                .findFirst()
                .orElse("");
    }

    private void add(Path file) throws IOException {
        if (Files.isDirectory(file)) {
            throw CliException.usage("the kubeconfig %s is a folder. Name a file.".formatted(file));
        }
        List<JsonNode> documents;
        try (InputStream content = Files.newInputStream(file)) {
            documents = Documents.read(content, "the kubeconfig " + file);
        }
        if (documents.isEmpty()) {
            return;
        }
        // kubectl reads only the first document.
        Path folder = file.toAbsolutePath().resolveSibling("");
        Fields top = new Fields(documents.getFirst(), file.toString(), "", folder);
        if (!top.node().isObject()
                || !Set.of("", "Config").contains(top.text("kind"))
                || !Set.of("", "v1").contains(top.text("apiVersion"))) {
            throw CliException.usage(file + " is not a kubeconfig, which has apiVersion: v1 and kind: Config.");
        }
        current = current.isEmpty() ? top.text("current-context") : current;
        addEntries(top, "cluster", clusters);
        addEntries(top, "user", users);
        addEntries(top, "context", contexts);
    }

    private static void addEntries(Fields top, String kind, Map<String, Fields> merged) {
        Set<String> seen = new HashSet<>();
        for (Fields entry : top.mappings(kind + "s")) {
            String name = entry.text("name");
            if (!seen.add(name)) {
                throw top.refusal(kind + "s", "has the name '%s' twice. Rename one".formatted(name));
            }
            String owner = "the %s '%s' in %s".formatted(kind, name, top.owner());
            merged.putIfAbsent(name, new Fields(entry.mapping(kind).node(), owner, "", top.folder()));
        }
    }

    /** @param flag the value of --context, or the empty string */
    Context context(String flag) throws IOException {
        String name = flag.isEmpty() ? current : flag;
        Fields context = contexts.get(name);
        if (context == null && name.isEmpty()) {
            return ofServiceAccount(defaultNamespace());
        }
        if (context == null) {
            throw CliException.usage(
                    "there is no context '%s'. Choose one from 'kubectl config get-contexts'.".formatted(name));
        }
        context.allowOnly("cluster", "user", "namespace", "extensions");
        String namespace = context.has("namespace") ? context.text("namespace") : defaultNamespace();
        if (!context.has("cluster") && !context.has("user")) {
            return ofServiceAccount(namespace);
        }
        // A plain HTTP server, such as kubectl proxy, needs no user.
        Fields user = context.has("user") || users.containsKey("")
                ? entry(context, "user", users)
                : new Fields(JsonNodeFactory.instance.objectNode(), context.owner(), "", context.folder());
        return new Context(entry(context, "cluster", clusters), user, namespace);
    }

    private static Fields entry(Fields context, String kind, Map<String, Fields> entries) {
        String name = context.text(kind);
        return Optional.ofNullable(entries.get(name))
                .orElseThrow(() -> context.refusal(
                        kind, "is '%s', which is not in 'kubectl config get-%ss'".formatted(name, kind)));
    }

    private static boolean inPod() {
        return !variable("KUBERNETES_SERVICE_HOST").isEmpty()
                && !variable("KUBERNETES_SERVICE_PORT").isEmpty()
                && Files.isRegularFile(SERVICE_ACCOUNT.resolve("token"));
    }

    /** In a pod, kubectl takes the pod's namespace even if it has a kubeconfig. */
    private static String defaultNamespace() throws IOException {
        if (!inPod()) {
            return "default";
        }
        Path file = SERVICE_ACCOUNT.resolve("namespace");
        String name = variable("POD_NAMESPACE");
        name = name.isEmpty() && Files.isReadable(file) ? Files.readString(file).strip() : name;
        return name.isEmpty() ? "default" : name;
    }

    private static Context ofServiceAccount(String namespace) {
        if (!inPod()) {
            throw CliException.other("no cluster is configured. Set KUBECONFIG, or give --kubeconfig or --context.");
        }
        String host = variable("KUBERNETES_SERVICE_HOST");
        String address = (host.contains(":") ? "[" + host + "]" : host) + ":" + variable("KUBERNETES_SERVICE_PORT");
        ObjectNode cluster = JsonNodeFactory.instance.objectNode();
        cluster.put("server", "https://" + address).put("certificate-authority", "ca.crt");
        ObjectNode user = JsonNodeFactory.instance.objectNode().put("tokenFile", "token");
        String owner = "the pod's service account";
        return new Context(
                new Fields(cluster, owner, "", SERVICE_ACCOUNT),
                new Fields(user, owner, "", SERVICE_ACCOUNT),
                namespace);
    }
}
