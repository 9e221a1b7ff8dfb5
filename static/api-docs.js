"use strict";

const root = document.getElementById("swagger");
SwaggerUIBundle({
  url: root.dataset.schema,
  domNode: root,
  docExpansion: "list",
  filter: true,
  defaultModelsExpandDepth: -1,
  validatorUrl: null,
  // Without a token, calls are made as the person who is signed in.
  requestInterceptor: (request) => {
    if (!request.headers.Authorization) request.headers["X-CSRFToken"] = root.dataset.csrf;
    return request;
  },
});
