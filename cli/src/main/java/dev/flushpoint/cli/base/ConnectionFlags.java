package dev.flushpoint.cli.base;

import static java.util.Objects.requireNonNullElse;
import static picocli.CommandLine.ScopeType.INHERIT;

import dev.flushpoint.api.Serialization;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.ConfigBuilder;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import java.io.IOException;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** kubectl's connection flags, and the API client that they configure. */
public class ConnectionFlags {
    @Option(
            names = "--kubeconfig",
            paramLabel = "FILE",
            scope = INHERIT,
            description = "The kubeconfig file. Default: as kubectl finds it.")
    private @Nullable Path kubeconfig;

    @Option(names = "--context", paramLabel = "NAME", scope = INHERIT, description = "The kubeconfig's context.")
    private @Nullable String context;

    @Option(
            names = {"-n", "--namespace"},
            paramLabel = "NAME",
            scope = INHERIT,
            description = "The namespace of a Service. Default: the context's.")
    private @Nullable String namespace;

    public KubernetesClient open() throws IOException {
        Config config = config();
        NamedContext current = config.getCurrentContext();
        if (context != null && (current == null || !context.equals(current.getName()))) {
            throw CliException.usage(
                    "there is no context '%s'. Choose one from 'kubectl config get-contexts'.".formatted(context));
        }
        if (current == null && System.getenv("KUBERNETES_SERVICE_HOST") == null) {
            throw CliException.other("no cluster is configured. Set KUBECONFIG, or give --kubeconfig or --context.");
        }
        String contextNamespace = requireNonNullElse(config.getNamespace(), "default");
        return new KubernetesClientBuilder()
                .withKubernetesSerialization(Serialization.lenient())
                .withHttpClientFactory(new JdkHttpClientFactory())
                .withConfig(new ConfigBuilder(config)
                        .withNamespace(requireNonNullElse(namespace, contextNamespace))
                        .withConnectionTimeout(5_000)
                        .withRequestRetryBackoffLimit(1)
                        .build())
                .build();
    }

    private Config config() throws IOException {
        try {
            return kubeconfig == null
                    ? Config.autoConfigure(context)
                    : Config.fromKubeconfig(context, kubeconfig.toRealPath().toFile());
        } catch (RuntimeException e) {
            throw CliException.usage("the kubeconfig cannot be read. Check it with 'kubectl config view'.");
        }
    }
}
