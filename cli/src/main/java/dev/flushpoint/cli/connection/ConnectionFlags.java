package dev.flushpoint.cli.connection;

import static picocli.CommandLine.ScopeType.INHERIT;

import dev.flushpoint.api.Serialization;
import dev.flushpoint.cli.base.CliException;
import io.fabric8.kubernetes.api.model.HasMetadata;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** kubectl's connection flags, and the API client that they configure. An empty flag counts as not given. */
public class ConnectionFlags {
    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            scope = INHERIT,
            description = "The kubeconfig file. Default: as kubectl finds it.")
    private Path kubeconfig = Path.of("");

    @Option(names = "--context", paramLabel = "NAME", scope = INHERIT, description = "The kubeconfig's context.")
    private String context = "";

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            scope = INHERIT,
            description = "The namespace of a Service. Default: the context's.")
    private String namespace = "";

    public KubernetesClient open() throws IOException {
        Kubeconfig.Context chosen = Kubeconfig.load(kubeconfig).context(context);
        Cluster cluster = new Cluster(chosen.cluster());
        Config config = Config.empty();
        config.setMasterUrl(cluster.url().toString());
        config.setNamespace(namespace.isEmpty() ? chosen.namespace() : namespace);
        config.setRequestTimeout(Transport.REQUEST_TIMEOUT_MILLIS);
        config.setRequestRetryBackoffLimit(1);
        return new KubernetesClientBuilder()
                .withKubernetesSerialization(Serialization.lenient())
                .withHttpClientFactory(new Transport(cluster, new User(chosen.user(), cluster)))
                .withConfig(config)
                .build();
    }

    /** Null if the flag was not given. */
    public @Nullable String givenNamespace() {
        return namespace.isEmpty() ? null : namespace;
    }

    /** kubectl refuses a manifest that names another namespace than the flag does. */
    public void requireSameNamespace(HasMetadata manifest) {
        String written = manifest.getMetadata().getNamespace();
        if (!namespace.isEmpty() && written != null && !written.isEmpty() && !written.equals(namespace)) {
            throw CliException.usage("the manifest's namespace is '%s', and --namespace is '%s'. Leave one of them out."
                    .formatted(written, namespace));
        }
    }
}
