FROM node:24-bookworm AS build
WORKDIR /app
COPY . .
# The optional packages are the clients for Azure and Google, and DuckDB for compaction.
RUN npm ci --include=optional && npm prune --omit=dev --include=optional --ignore-scripts

FROM node:24-bookworm-slim
WORKDIR /app
COPY --from=build /app/package.json /app/LICENSE ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/assets assets
COPY --from=build /app/dist dist
# npm passes over an optional package that it cannot install, so each is loaded once.
RUN node --eval "Object.keys(require('./package.json').optionalDependencies).forEach((name) => import(name))"
RUN install --directory --owner node /data
USER node
ENV LAKEWARDEN_HOST=0.0.0.0 LAKEWARDEN_AUTH_ENABLED=true LAKEWARDEN_DATA_DIR=/data
VOLUME /data
EXPOSE 8090
ENTRYPOINT ["node", "/app/dist/cli.js"]
CMD ["serve"]
