"""Other names that a contract's database has in logs."""

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from governance.api import fields
from governance.api.access import actor
from governance.api.bodies import valid
from governance.engine.limits import MAX_NAME_LENGTH
from governance.models import DatabaseName
from governance.services.usage import database_names


class DatabaseNameSerializer(serializers.Serializer):
    id = serializers.IntegerField(read_only=True)
    contract = fields.contract()
    name = serializers.CharField(max_length=MAX_NAME_LENGTH, help_text="As logs show it, such as a replica's.")


class DatabaseNames(mixins.ListModelMixin, mixins.DestroyModelMixin, viewsets.GenericViewSet):
    """Logs that show only such a name can cover the contract. Deleting one starts its coverage again."""

    queryset = DatabaseName.objects.select_related("contract").order_by("contract__slug", "name")
    serializer_class = DatabaseNameSerializer
    filter_backends = ()
    lookup_value_regex = "[0-9]+"

    @extend_schema(responses={201: DatabaseNameSerializer})
    def create(self, request: Request) -> Response:
        """For a contract's owner. Send the logs again afterwards."""
        added = database_names.add(**valid(DatabaseNameSerializer, request), actor=actor(request))
        return Response(DatabaseNameSerializer(added).data, status=201)

    def perform_destroy(self, instance: DatabaseName) -> None:
        database_names.remove(instance, actor=actor(self.request))


router = SimpleRouter()
router.register("database-names", DatabaseNames, "database-name")
urlpatterns = router.urls
