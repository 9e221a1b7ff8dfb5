from governance import urls as product
from governance.demo import pages

urlpatterns = [*pages.urlpatterns, *product.urlpatterns]

handler400, handler403 = product.handler400, product.handler403
handler404, handler500 = product.handler404, product.handler500
